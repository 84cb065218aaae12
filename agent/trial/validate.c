/* What can be said of a scenario's nodes and steps before anything boots. */
#include <string.h>

#include "agent/node/control.h"
#include "agent/node/flavor.h"
#include "agent/trial/steps.h"
#include "agent/trial/trial.h"
#include "agent/workload/workload.h"
#include "common/suggest.h"

enum { NODE_LIMIT = 256, RUN_LIMIT = 1000000 };

/* Names become folders, and a socket's path is short. */
static const char name_pattern[] = "\\A[A-Za-z0-9][A-Za-z0-9_-]{0,23}\\z";

static const NodeSpec *find_node(const Scenario *scenario, const char *name)
{
    bool primary = !*name || strcmp(name, "primary") == 0;
    for (size_t i = 0; i < scenario->n_nodes; i++)
        if (primary ? !*scenario->nodes[i]->replicates : strcmp(scenario->nodes[i]->name, name) == 0)
            return scenario->nodes[i];
    return NULL;
}

static bool known_node(const Scenario *scenario, const char *name, struct error *err)
{
    g_autofree const char **names = g_new(const char *, scenario->n_nodes);
    for (size_t i = 0; i < scenario->n_nodes; i++)
        names[i] = scenario->nodes[i]->name;
    return find_node(scenario, name) || suggest_refuse(err, "node", name, names, scenario->n_nodes);
}

bool trial_validate_name(const char *what, const char *name, struct error *err)
{
    return g_regex_match_simple(name_pattern, name, G_REGEX_RAW, 0) ||
           error_about(err, name, "the name of a %s has up to 24 letters, digits, - and _; \"%s\" will not do", what,
                       name);
}

static bool validate_files(const NodeSpec *node, struct error *err)
{
    for (size_t i = 0; i < node->n_files; i++)
        if (g_regex_match_simple("\\A/|\\A\\z|(\\A|/)\\.\\.(/|\\z)|/\\z", node->files[i]->name, G_REGEX_RAW, 0))
            return error_about(err, node->files[i], "the file \"%s\" would lie outside its node's folder",
                               node->files[i]->name);
    for (size_t i = 0; i < node->n_environment; i++)
        if (!*node->environment[i]->name || strchr(node->environment[i]->name, '='))
            return error_about(err, node->environment[i], "\"%s\" is no name for an environment variable",
                               node->environment[i]->name);
    return true;
}

bool trial_validate_paths(const Scenario *scenario, struct error *err)
{
    for (size_t i = 0; i < scenario->n_nodes; i++)
        if (!trial_validate_name("node", scenario->nodes[i]->name, err) || !validate_files(scenario->nodes[i], err))
            return false;
    return true;
}

static bool validate_replica(const Scenario *scenario, const NodeSpec *node, struct error *err)
{
    if (!known_node(scenario, node->replicates, err))
        return false;
    const NodeSpec *source = find_node(scenario, node->replicates), *top = source;
    for (size_t i = 0; i < scenario->n_nodes && top && *top->replicates; i++)
        top = find_node(scenario, top->replicates);
    if (top && *top->replicates)
        return error_about(err, node, "%s replicates in a circle", node->name);
    if (strcmp(node->name, "primary") == 0)
        return error_about(err, node, "a replica cannot be named primary");
    if (source->logical)
        return error_about(err, node, "%s cannot replicate the subscriber %s", node->name, source->name);
    if ((node->logical || node->synchronous) && *source->replicates)
        return error_about(err, node, "%s must replicate the primary to be logical or synchronous", node->name);
    if (node->logical && node->synchronous)
        return error_about(err, node, "the subscriber %s cannot be synchronous", node->name);
    return node->logical || node->n_setup == 0 ||
           error_about(err, node, "%s takes no set-up SQL, since it is a copy of its source", node->name);
}

static bool validate_node(const Scenario *scenario, size_t index, struct error *err)
{
    const NodeSpec *node = scenario->nodes[index];
    if (strcmp(node->name, "all") == 0 || strcmp(node->name, RESTORED_NODE) == 0)
        return error_about(err, node, "a node cannot be named %s", node->name);
    for (size_t i = 0; i < index; i++)
        if (g_ascii_strcasecmp(scenario->nodes[i]->name, node->name) == 0)
            return error_about(err, node, "two nodes are named %s", node->name);
    if (*node->replicates)
        return validate_replica(scenario, node, err);
    if (node != find_node(scenario, ""))
        return error_about(err, node, "%s and %s are both primaries; one needs `replicates`",
                           find_node(scenario, "")->name, node->name);
    return !(node->logical || node->synchronous) ||
           error_about(err, node, "%s needs `replicates` to be logical or synchronous", node->name);
}

static bool validate_patterns(char *const *patterns, size_t n_patterns, struct error *err)
{
    for (size_t i = 0; i < n_patterns; i++) {
        g_autoptr(GRegex) regex = log_pattern_compile(patterns[i], err);
        if (!regex)
            return false;
        if (!*patterns[i])
            return error_about(err, patterns[i], "an empty pattern would match every line");
    }
    return true;
}

struct validation {
    const Scenario *scenario;
    struct demands demands;
    GHashTable *backups; /* the names so far */
    GHashTable *marks;
    struct error *err;
};

static bool fits_under_load(const Step *step, void *err)
{
    return !(step->workload || step->n_check || *step->mark) ||
           error_about(err, step, "`%s` cannot run during a workload", step_verb(step, 0));
}

static bool validate_checks(const Step *step, struct error *err)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    g_ptr_array_add(known, "all");
    for (const char *const *name = watch_check_names; *name; name++)
        g_ptr_array_add(known, (char *)*name);
    for (size_t i = 0; i < step->n_check; i++) {
        const char *name = step->check[i];
        if (!g_ptr_array_find_with_equal_func(known, name, g_str_equal, NULL))
            return suggest_refuse(err, "check", name, (const char *const *)known->pdata, known->len);
    }
    return true;
}

static bool validate_link_step(const struct validation *validation, const Step *step, const NodeSpec *node)
{
    const char *verb = step_verb(step, 0);
    if (!*node->replicates)
        return error_about(validation->err, step, "`%s` takes a replica, and %s is the primary", verb, node->name);
    if (*step->promote && validation->demands.subscribers)
        return error_about(validation->err, step, "`promote` does not go with a logical subscriber");
    return !*step->promote || !validation->demands.marks ||
           error_about(validation->err, step, "`promote` does not go with `mark`, whose archive has one timeline");
}

static bool known_point(GHashTable *names, const char *what, const char *name, struct error *err)
{
    guint count = 0;
    g_autofree gpointer *known = g_hash_table_get_keys_as_array(names, &count);
    return !*name || g_hash_table_contains(names, name) ||
           suggest_refuse(err, what, name, (const char *const *)known, count);
}

static bool validate_saving(const struct validation *validation, const Step *step)
{
    struct error *err = validation->err;
    bool none = g_hash_table_size(validation->backups) == 0;
    if (none && (step->restore || (step->backup && step->backup->incremental)))
        return error_about(err, step, "this step needs a full `backup` before it");
    if (step->backup)
        g_hash_table_add(validation->backups, step->backup->name);
    if (*step->mark)
        g_hash_table_add(validation->marks, step->mark);
    if (step->restore)
        return known_point(validation->marks, "mark", step->restore->to, err) &&
               ((strcmp(step->restore->backup, "all") == 0 && !*step->restore->to) ||
                known_point(validation->backups, "backup", step->restore->backup, err));
    return !step->backup || !*step->backup->name || trial_validate_name("backup", step->backup->name, err);
}

/* An extension names its own processes, so only a near miss is refused. */
static bool validate_process(const char *kind, struct error *err)
{
    const char *const *known = postgres_flavor.process_kinds;
    size_t count = g_strv_length((char **)known);
    return !*kind || flavor_knows_process(&postgres_flavor, kind) || !suggest_nearest(kind, known, count) ||
           suggest_refuse(err, "process", kind, known, count);
}

static bool validate_arguments(const struct validation *validation, const Step *step)
{
    struct error *err = validation->err;
    const WorkloadStep *workload = step->workload;
    if (workload && !workload->duration_ms && !workload->actions)
        return error_about(err, step, "`workload` needs a duration or a number of actions");
    if (workload)
        return workload_validate_weights(validation->scenario, workload->weights, workload->n_weights, err) &&
               steps_walk(workload->during, workload->n_during, FLAVOR__ANY_FLAVOR, fits_under_load, err);
    if (step->repeat && !step->n_steps)
        return error_about(err, step, "`repeat` needs `steps`");
    if (step->sql && (!*step->sql->query || (step->sql->n_expect && *step->sql->error)))
        return error_about(err, step, "`sql` needs a query, and takes `expect` or `error` but not both");
    if (step->kill && !step_signal(step->kill->signal))
        return error_about(err, step, "`kill` sends KILL, TERM, INT, QUIT, HUP, USR1, SEGV, ABRT or BUS, not \"%s\"",
                           step->kill->signal);
    if (step->kill)
        return validate_process(step->kill->process, err);
    if (step->set && !step->set->n_config)
        return error_about(err, step, "`set` needs `config`");
    if (step->exec && (!*step->exec->program || strchr(step->exec->program, '/')))
        return error_about(err, step, "`exec` takes the name of a program that the agent declares, not a path");
    if (step->wait_log)
        return validate_patterns(&step->wait_log->pattern, 1, err);
    return validate_checks(step, err) && validate_saving(validation, step);
}

static bool validate_step(const Step *step, void *data)
{
    const struct validation *validation = data;
    struct error *err = validation->err;
    if (!step_verb(step, 0))
        return error_about(err, step, "this step does nothing");
    if (step_verb(step, 1))
        return error_about(err, step, "a step has one verb, and this has `%s` and `%s`; start each with a dash",
                           step_verb(step, 0), step_verb(step, 1));
    const char *name = step_node(step);
    if (name && !known_node(validation->scenario, name, err))
        return false;
    if (name && (*step->cut || *step->mend || *step->promote))
        return validate_link_step(validation, step, find_node(validation->scenario, name));
    return validate_arguments(validation, step);
}

/* Stops counting just past the limit. */
static uint64_t count_runs(Step *const *steps, size_t n_steps)
{
    uint64_t count = 0;
    for (size_t i = 0; i < n_steps; i++) {
        const Step *step = steps[i];
        count += (*step->reroll || step->restore ? 1 : 0) + count_runs(step->one_of, step->n_one_of) +
                 MAX(step->repeat, 1) * count_runs(step->steps, step->n_steps) +
                 (step->workload ? count_runs(step->workload->during, step->workload->n_during) : 0);
        count = MIN(count, RUN_LIMIT + 1);
    }
    return count;
}

uint32_t trial_run_count(const Scenario *scenario)
{
    return (uint32_t)(scenario->n_nodes + count_runs(scenario->steps, scenario->n_steps));
}

bool trial_validate(const Scenario *scenario, struct error *err)
{
    if (scenario->n_nodes > NODE_LIMIT)
        return error_about(err, scenario->nodes[NODE_LIMIT], "a scenario has at most %d nodes", NODE_LIMIT);
    if (!find_node(scenario, ""))
        return error_about(err, scenario, "a scenario needs a primary: a node with no `replicates`");
    if (!trial_validate_paths(scenario, err))
        return false;
    for (size_t i = 0; i < scenario->n_nodes; i++)
        if (!validate_node(scenario, i, err))
            return false;
    for (size_t i = 0; i < scenario->n_workers; i++)
        if (!known_node(scenario, scenario->workers[i]->node, err))
            return false;
    const LogPatterns *log = scenario->log;
    if (log && !(validate_patterns(log->fail, log->n_fail, err) && validate_patterns(log->ignore, log->n_ignore, err)))
        return false;
    if (scenario->n_steps == 0)
        return error_about(err, scenario, "a scenario needs `steps`");
    if (count_runs(scenario->steps, scenario->n_steps) > RUN_LIMIT)
        return error_about(err, scenario, "a trial has at most %d re-rolls and restores", RUN_LIMIT);

    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) backups = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) marks = g_hash_table_new(g_str_hash, g_str_equal);
    struct validation validation = {scenario, demands_of(scenario, FLAVOR__ANY_FLAVOR, arena), backups, marks, err};
    return steps_walk(scenario->steps, scenario->n_steps, FLAVOR__ANY_FLAVOR, validate_step, &validation);
}

bool trial_supported(const Scenario *scenario, const ServerInfo *server, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    struct demands demands = demands_of(scenario, server->flavor, arena);
    return flavor_of(server)->supports(&demands, server, err);
}

struct program_search {
    const Scenario *scenario;
    const struct trial_host *host;
    struct error *err;
};

static bool find_program(const Step *step, void *data)
{
    const struct program_search *search = data;
    if (!step->exec)
        return true;
    g_autoptr(Arena) arena = arena_new();
    const NodeSpec *node = find_node(search->scenario, step->exec->node);
    const struct install *install = host_install(search->host, node ? node->install : "", search->err);
    return install && (host_program(search->host, install, step->exec->program, arena) ||
                       error_set(search->err, "`exec` cannot run %s, which is missing or not declared with --program",
                                 step->exec->program));
}

static bool node_runnable(const Scenario *scenario, const NodeSpec *node, const struct trial_host *host,
                          struct error *err)
{
    const NodeSpec *source = *node->replicates ? find_node(scenario, node->replicates) : NULL;
    const struct install *own = host_install(host, node->install, err);
    const struct install *followed = own && source ? host_install(host, source->install, err) : own;
    if (!followed)
        return false;
    if (own->server->flavor != host->install->server->flavor)
        return error_set(err, "%s and %s are of different flavors", own->name, host->install->name);
    g_autoptr(Arena) arena = arena_new();
    struct demands demands = demands_of(scenario, own->server->flavor, arena);
    return trial_supported(scenario, own->server, err) &&
           (node->logical || flavor_of(own->server)->can_follow(own->server, followed->server, &demands, err));
}

bool trial_runnable(const Scenario *scenario, const struct trial_host *host, struct error *err)
{
    for (size_t i = 0; i < scenario->n_nodes; i++)
        if (!node_runnable(scenario, scenario->nodes[i], host, err))
            return false;
    struct program_search search = {scenario, host, err};
    return steps_walk(scenario->steps, scenario->n_steps, host->install->server->flavor, find_program, &search);
}
