/* What goes into a node's config file, and the steps that change it. */
#include <string.h>

#include "agent/node/internal.h"
#include "agent/vars/history.h"
#include "agent/vars/node_pool.h"
#include "agent/vars/probe.h"
#include "common/files.h"
#include "common/message.h"

void settings_add(struct settings *settings, struct arena *arena, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *value = arena_vprintf(arena, format, args);
    va_end(args);
    ARENA_PUSH(arena, settings, items, setting_new(arena, name, value));
}

struct settings settings_of(struct arena *arena, const char *const *pairs)
{
    struct settings settings = {0};
    for (; *pairs; pairs += 2)
        ARENA_PUSH(arena, &settings, items, setting_new(arena, pairs[0], pairs[1]));
    return settings;
}

bool node_write_settings(const struct node *node, const char *path, const char *header, struct settings settings,
                         struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) text = g_string_new(header);
    for (size_t i = 0; i < settings.n_items; i++) {
        bool optional = node->cluster->replayed && !probe_find(node->probe, settings.items[i]->name);
        g_string_append_printf(text, "%s%s\n",
                               optional ? setting_optional_prefix(node->flavor->id, settings.items[i]) : "",
                               setting_config_line(node->flavor->id, settings.items[i], arena));
    }
    return file_write(path, text->str, -1, 0600, err);
}

static struct settings expand_all(const struct node *node, struct settings settings, struct arena *arena)
{
    struct settings expanded = {0};
    for (size_t i = 0; i < settings.n_items; i++)
        settings_add(&expanded, arena, settings.items[i]->name, "%s",
                     node_expand(node, settings.items[i]->value, arena));
    return expanded;
}

/* What a `set` step will change must not be rolled or toggled, so it is held at its default until then. */
static struct settings held_for_set_steps(const struct node *node, struct arena *arena)
{
    struct settings held = {0}, set = node->cluster->demands.set, defaults = node->flavor->defaults(node, arena);
    for (size_t i = 0; i < set.n_items; i++) {
        const char *name = set.items[i]->name, *value = settings_get(defaults, name);
        const ProbedVariable *variable = probe_find(node->probe, name);
        if (value || (variable && *variable->value))
            settings_add(&held, arena, name, "%s", value ? value : variable->value);
    }
    return held;
}

bool node_make_pool(struct node *node, struct error *err)
{
    struct arena *arena = node->cluster->arena;
    const struct pool_request request = {
        .spec = node->cluster->spec,
        .probe = node->probe,
        .needs = settings_merge(held_for_set_steps(node, arena), node->flavor->needs(node, arena), arena),
        .config = SETTINGS_OF(node->spec, config),
        .replaying = node->cluster->replayed != NULL};
    node->pool = pool_for_node(&request, arena, err);
    return node->pool != NULL;
}

/* The case's next roll for this node, less what the build lacks. Past its last one, it keeps what it has. */
static void replay_roll(const struct node *node, NodeSettings *roll, struct arena *arena)
{
    const Case *recorded = node->cluster->replayed;
    const NodeSettings *next = NULL;
    for (size_t i = 0; i < recorded->n_rolls && !(next && (!node->roll || next->run > node->roll->run)); i++)
        if (strcmp(recorded->rolls[i]->node, node_name(node)) == 0)
            next = recorded->rolls[i];
    if (!next)
        return;
    roll->run = next->run;
    for (size_t i = 0; i < next->n_startup; i++) {
        Setting *setting = next->startup[i];
        bool extension = !probe_find(node->probe, setting->name) && pool_find(node->pool, setting->name);
        if (extension || probe_accepts(node->probe, setting))
            ARENA_PUSH(arena, roll, startup, setting);
    }
}

void node_roll(struct node *node)
{
    struct cluster *cluster = node->cluster;
    NodeSettings *roll = MESSAGE_NEW(cluster->arena, node_settings);
    roll->node = node->spec->name;
    roll->run = cluster->next_run++;
    if (cluster->replayed) {
        replay_roll(node, roll, cluster->arena);
    } else {
        struct settings rolled = pool_roll_node(node->pool, roll->run, cluster->arena);
        roll->startup = rolled.items;
        roll->n_startup = rolled.n_items;
    }
    node->roll = roll;
    node->roll_announced = false;
    pthread_mutex_lock(&cluster->lock);
    g_ptr_array_add(cluster->rolls, roll);
    pthread_mutex_unlock(&cluster->lock);
}

static void announce_roll(struct node *node)
{
    struct recorder *recorder = node->cluster->recorder;
    g_autofree char *run = g_strdup_printf("%u", node->roll->run);
    for (size_t i = 0; i < node->roll->n_startup; i++) {
        const Setting *setting = node->roll->startup[i];
        recorder_event(recorder, "STARTUP_VARIABLE", "name", setting->name, "value", setting->value, "node",
                       node_name(node), "run", run, NULL);
    }
    Record record = RECORD__INIT;
    record.roll = node->roll;
    recorder_send(recorder, &record);
    node->roll_announced = true;
}

static void configure(struct node *node)
{
    struct arena *arena = node->cluster->arena;
    struct settings config =
        pool_node_config(node->pool, node->flavor->defaults(node, arena), SETTINGS_OF(node->roll, startup), arena);
    config = settings_merge_typed(config, node->overrides, arena);
    node->config =
        expand_all(node, settings_merge_typed(config, SETTINGS_OF(node->cluster->spec, pinned), arena), arena);
}

const char *node_setting_giver(const struct node *node, const char *name)
{
    const TrialSpec *spec = node->cluster->spec;
    if (settings_get(SETTINGS_OF(spec, pinned), name))
        return "--set";
    bool given = settings_get(SETTINGS_OF(spec->scenario, config), name) ||
                 settings_get(SETTINGS_OF(node->spec, config), name) ||
                 settings_get(SETTINGS_OF(node->spec, setup_config), name) ||
                 settings_get(node->cluster->demands.set, name);
    return given ? "the scenario" : NULL;
}

bool node_configure_and_launch(struct node *node)
{
    if (!node->roll_announced)
        announce_roll(node);
    configure(node);
    history_boot(node->history, node->roll->run, SETTINGS_OF(node->roll, startup), node->config,
                 recorder_sequence(node->cluster->recorder));
    node->waits_for = NULL;
    return node_launch(node);
}

bool node_check_settings(struct node *node)
{
    struct recorder *recorder = node->cluster->recorder;
    struct error err;
    /* Pins would hide what the server gives a new session. */
    g_autoptr(Db) db = node_connect_unpinned(node, &err);
    if (!db)
        return !node_await_crash(node) && node_fail(node, &err);
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < node->config.n_items; i++) {
        const char *sql = setting_boot_sql(node->flavor->id, node->config.items[i], arena);
        if (sql && !node_sql(node, "%s", sql))
            return false;
    }
    struct setting_findings wrong = history_check(node->history, node->pool, db, recorder_sequence(recorder), arena);
    for (size_t i = 0; i < wrong.n_items; i++)
        recorder_finding(recorder, wrong.items[i]);
    return true;
}

bool control_reroll(struct node *node)
{
    node_roll(node);
    return true;
}

static bool can_change_now(const struct node *node, const char *name)
{
    const ProbedVariable *variable = probe_find(node->probe, name);
    for (size_t i = 0; variable && i < variable->n_mechanisms; i++)
        if (variable->mechanisms[i] == server_wide_mechanism(node->flavor->id))
            return true;
    return false;
}

/* It is recorded as GLOBAL on either flavor, since the next start takes it from the config file. */
static bool apply(struct node *node, const char *name)
{
    struct cluster *cluster = node->cluster;
    Toggle toggle = TOGGLE__INIT;
    toggle.mechanism = MECHANISM__GLOBAL;
    toggle.setting = setting_new(cluster->arena, name, settings_get(node->config, name));
    size_t change = history_begin(node->history, &toggle, recorder_sequence(cluster->recorder));
    bool applied = node->flavor->apply(node, toggle.setting);
    history_end(node->history, change, applied ? CHANGE_MADE : CHANGE_UNKNOWN, recorder_sequence(cluster->recorder));
    return applied;
}

bool control_set(struct node *node, Setting *const *settings, size_t n_settings)
{
    struct arena *arena = node->cluster->arena;
    for (size_t i = 0; i < n_settings; i++) {
        Setting *setting = message_copy(arena, settings[i]);
        struct settings one = {&setting, 1};
        node->overrides = settings_merge(node->overrides, one, arena);
        if (node->state != NODE_RUNNING || !can_change_now(node, setting->name) ||
            settings_get(SETTINGS_OF(node->cluster->spec, pinned), setting->name))
            continue;
        node->config = settings_merge_typed(node->config, expand_all(node, one, arena), arena);
        if (!apply(node, setting->name))
            return false;
    }
    return true;
}

bool control_reset_auto_conf(struct node *node)
{
    struct error err;
    if (node->life)
        return node->cluster->replayed ||
               recorder_error(node->cluster->recorder, "reset_auto_conf: %s is running; stop it first",
                              node_name(node));
    g_autofree char *path = g_build_filename(node->data, node->flavor->auto_conf, NULL);
    history_reset_auto_conf(node->history);
    return tree_remove(path, &err) || node_fail(node, &err);
}
