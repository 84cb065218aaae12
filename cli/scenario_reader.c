#include "cli/scenario_reader.h"

#include <string.h>

#include "agent/trial/trial.h"
#include "agent/vars/node_pool.h"
#include "agent/workload/workload.h"
#include "cli/overlay.h"
#include "cli/sql_split.h"
#include "common/embedded.h"
#include "common/message.h"
#include "common/suggest.h"
#include "common/words.h"

#define BUILTIN_FOLDER "scenarios/"
#define BUILTIN_SUFFIX ".yaml"

enum { MAX_NODES = 256 };

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char **scenario_builtin_names(struct arena *arena)
{
    struct {
        const char **names;
        size_t n_names;
    } list = {0};
    for (const struct embedded_file *file = cli_files; file->path; file++)
        if (g_str_has_prefix(file->path, BUILTIN_FOLDER)) {
            const char *name = file->path + strlen(BUILTIN_FOLDER);
            ARENA_PUSH(arena, &list, names, arena_strndup(arena, name, strcspn(name, ".")));
        }
    ARENA_PUSH(arena, &list, names, NULL);
    qsort((void *)list.names, list.n_names - 1, sizeof *list.names, by_name);
    return list.names;
}

const char *scenario_builtin_text(const char *name, struct arena *arena, struct error *err)
{
    const char **names = scenario_builtin_names(arena);
    size_t count = 0;
    for (; names[count]; count++)
        if (words_equal(name, names[count]))
            return embedded_text(cli_files, arena_printf(arena, BUILTIN_FOLDER "%s" BUILTIN_SUFFIX, names[count]));
    suggest_refuse(err, "scenario", name, names, count);
    return NULL;
}

static void visit_steps(Step *const *steps, size_t n_steps, void (*visit)(Step *step, void *data), void *data)
{
    for (size_t i = 0; i < n_steps; i++) {
        Step *step = steps[i];
        visit(step, data);
        visit_steps(step->steps, step->n_steps, visit, data);
        visit_steps(step->one_of, step->n_one_of, visit, data);
        if (step->workload)
            visit_steps(step->workload->during, step->workload->n_during, visit, data);
    }
}

void scenario_visit_steps(const Scenario *scenario, void (*visit)(Step *step, void *data), void *data)
{
    visit_steps(scenario->steps, scenario->n_steps, visit, data);
}

static void lower(char *word)
{
    words_lower(&word, 1);
}

static void lower_settings(Setting *const *settings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lower(settings[i]->name);
}

static void lower_weights(Weight *const *weights, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lower(weights[i]->name);
}

static void lower_step(Step *step, void *data G_GNUC_UNUSED)
{
    words_lower(step->check, step->n_check);
    if (words_equal(step->catch_up, "all"))
        lower(step->catch_up);
    if (step->workload)
        lower_weights(step->workload->weights, step->workload->n_weights);
    if (step->set)
        lower_settings(step->set->config, step->set->n_config);
    if (step->kill)
        lower(step->kill->process);
}

/* Letter case means nothing in Squall's own words, nor in the names of server variables. */
static void lower_fixed_words(Scenario *scenario)
{
    scenario_visit_steps(scenario, lower_step, NULL);
    lower_settings(scenario->config, scenario->n_config);
    for (size_t i = 0; i < scenario->n_nodes; i++) {
        lower_settings(scenario->nodes[i]->config, scenario->nodes[i]->n_config);
        lower_settings(scenario->nodes[i]->setup_config, scenario->nodes[i]->n_setup_config);
    }
    for (size_t i = 0; i < scenario->n_workers; i++) {
        lower(scenario->workers[i]->actions);
        lower_weights(scenario->workers[i]->weights, scenario->workers[i]->n_weights);
    }
    for (size_t i = 0; i < scenario->n_actions; i++)
        lower(scenario->actions[i]->name);
    if (scenario->shape) {
        words_lower(scenario->shape->focus, scenario->shape->n_focus);
        words_lower(scenario->shape->without, scenario->shape->n_without);
    }
    Variables *variables = scenario->variables;
    if (variables) {
        words_lower(variables->remove, variables->n_remove);
        lower_weights(variables->weights, variables->n_weights);
        for (size_t i = 0; i < variables->n_extend; i++)
            lower(variables->extend[i]->name);
    }
}

/* Makes each item one statement on one line. An item that is one already stays, and so keeps its origin. */
static bool split_items(char ***items, size_t *n_items, Flavor flavor, struct arena *arena, struct error *err)
{
    struct sql_statements split = {0};
    for (size_t i = 0; i < *n_items; i++) {
        char *item = (*items)[i];
        size_t before = split.n_items;
        if (!sql_split(item, flavor, &split, arena, err))
            return error_about(err, item, "in this SQL, line %s", err->message);
        if (split.n_items > before) {
            g_strlcpy(item, split.items[before], strlen(item) + 1);
            split.items[before] = item;
        }
    }
    *items = split.items;
    *n_items = split.n_items;
    return true;
}

static bool read_action(UserAction *action, const char *folder, struct arena *arena, struct error *err)
{
    if (!split_items(&action->sql, &action->n_sql, action->flavor, arena, err))
        return false;
    if (!*action->file)
        return true;
    g_autofree char *path = g_build_filename(g_path_is_absolute(action->file) ? "" : folder, action->file, NULL);
    struct sql_statements statements = {action->sql, action->n_sql};
    if (!sql_split_file(path, action->flavor, &statements, arena, err))
        return error_about(err, action->file, "%s", err->message);
    if (statements.n_items == action->n_sql)
        return error_about(err, action->file, "%s holds no statement", path);
    action->sql = statements.items;
    action->n_sql = statements.n_items;
    action->file = "";
    return true;
}

static bool read_sql(Scenario *scenario, const char *path, struct arena *arena, struct error *err)
{
    g_autofree char *folder = g_path_get_dirname(path);
    bool ok = split_items(&scenario->setup, &scenario->n_setup, FLAVOR__ANY_FLAVOR, arena, err) &&
              split_items(&scenario->connection_setup, &scenario->n_connection_setup, FLAVOR__ANY_FLAVOR, arena, err);
    for (size_t i = 0; ok && i < scenario->n_nodes; i++)
        ok = split_items(&scenario->nodes[i]->setup, &scenario->nodes[i]->n_setup, FLAVOR__ANY_FLAVOR, arena, err);
    for (size_t i = 0; ok && i < scenario->n_actions; i++)
        ok = read_action(scenario->actions[i], folder, arena, err);
    return ok;
}

/* `text` is NULL for a file. */
static Scenario *read_part(const char *path, const char *text, struct origins *origins, struct arena *arena,
                           struct error *err)
{
    Scenario *scenario = text ? yaml_message_parse(arena, &scenario__descriptor, path, text, origins, err)
                              : yaml_message_load(arena, &scenario__descriptor, path, origins, err);
    if (!scenario)
        return NULL;
    lower_fixed_words(scenario);
    bool ok = scenario->n_nodes <= MAX_NODES
                  ? read_sql(scenario, path, arena, err)
                  : error_about(err, scenario->nodes[MAX_NODES], "more than %d nodes", MAX_NODES);
    return ok || origins_locate(origins, path, err) ? scenario : NULL;
}

static bool add_scenario(struct scenarios *scenarios, const char *name, const char *text, struct origins *origins,
                         struct arena *arena, struct error *err)
{
    Scenario *scenario = read_part(name, text, origins, arena, err);
    if (!scenario)
        return false;
    if (!*scenario->name) {
        g_autofree char *file = g_path_get_basename(name);
        const char *suffix = strrchr(file, '.');
        scenario->name = arena_strndup(arena, file, suffix && suffix > file ? (size_t)(suffix - file) : strlen(file));
    }
    if (scenario->n_nodes == 0) {
        ARENA_PUSH(arena, scenario, nodes, MESSAGE_NEW(arena, node_spec));
        scenario->nodes[0]->name = "primary";
    }
    ARENA_PUSH(arena, scenarios, items, scenario);
    return true;
}

static bool read_named(const char *name, struct scenarios *scenarios, struct origins *origins, struct arena *arena,
                       struct error *err)
{
    if (words_equal(name, "all")) {
        for (const char **each = scenario_builtin_names(arena); *each; each++)
            if (!read_named(*each, scenarios, origins, arena, err))
                return false;
        return true;
    }
    const char *text = scenario_builtin_text(name, arena, err);
    bool is_file = strpbrk(name, "/.") || g_file_test(name, G_FILE_TEST_IS_REGULAR);
    return (text || is_file) && add_scenario(scenarios, name, text, origins, arena, err);
}

/* An overlay may name a node that only some scenarios have, but not one that none could have. */
static bool check_overlay_nodes(const Scenario *overlay, const struct scenarios *scenarios, struct arena *arena,
                                struct error *err)
{
    g_autoptr(Origins) origins = origins_new();
    struct scenarios all = {0};
    if (overlay->n_nodes > 0 && !read_named("all", &all, origins, arena, err))
        return false;
    for (size_t i = 0; i < scenarios->n_items; i++)
        ARENA_PUSH(arena, &all, items, scenarios->items[i]);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < all.n_items; i++)
        for (size_t j = 0; j < all.items[i]->n_nodes; j++)
            g_hash_table_add(known, all.items[i]->nodes[j]->name);
    for (size_t i = 0; i < overlay->n_nodes; i++) {
        const NodeSpec *node = overlay->nodes[i];
        const char *needed = *node->replicates ? node->replicates : node->name;
        if (!g_hash_table_contains(known, needed)) {
            unsigned count;
            g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(known, &count);
            qsort((void *)names, count, sizeof *names, by_name);
            return suggest_refuse(err, "node", needed, names, count);
        }
        g_hash_table_add(known, node->name);
    }
    return true;
}

bool scenarios_read(const char *name, char *const *overlays, struct scenarios *scenarios, struct origins *origins,
                    struct arena *arena, struct error *err)
{
    if (!read_named(name, scenarios, origins, arena, err))
        return false;
    for (; overlays && *overlays; overlays++) {
        const Scenario *overlay = read_part(*overlays, NULL, origins, arena, err);
        if (!overlay)
            return false;
        if (protobuf_c_message_get_packed_size(&overlay->base) == 0)
            return error_set(err, "%s: this overlay is empty", *overlays);
        if (!check_overlay_nodes(overlay, scenarios, arena, err))
            return origins_locate(origins, *overlays, err);
        for (size_t i = 0; i < scenarios->n_items; i++)
            overlay_apply(scenarios->items[i], overlay, arena);
    }
    return true;
}

bool scenario_validate(const Scenario *scenario, const struct origins *origins, struct error *err)
{
    if (trial_validate(scenario, err) && variables_validate(scenario, err) && workload_validate(scenario, err))
        return true;
    g_autofree char *fallback = g_strdup_printf("scenario %s", scenario->name);
    return origins_locate(origins, fallback, err);
}
