#include "agent/check/excuses.h"

#include <inttypes.h>
#include <string.h>

#include "agent/vars/history.h"

/* Squall kills processes and never the machine, so what reached the kernel survives. That is why fsync,
 * full_page_writes, sync_binlog, innodb_doublewrite and innodb_flush_log_at_trx_commit=2 excuse nothing. */
static const struct durability {
    const char *name;
    const char *unwritten;    /* the value by which a commit is acknowledged while only the server's memory has it */
    const char *unreplicated; /* the value by which it does not wait for a synchronous replica */
    bool splits_logs;         /* the binary log keeps what the engine loses, so nodes differ afterwards */
} durabilities[] = {
    [FLAVOR__POSTGRES] = {"synchronous_commit", "off", "local", false},
    [FLAVOR__MYSQL] = {"innodb_flush_log_at_trx_commit", "0", NULL, true},
};

struct excuses {
    pthread_mutex_t lock;
    GStringChunk *texts;
    GHashTable *current; /* "worker name" to "value\nexcuse", for each worker's session settings */
    GHashTable *ever;    /* "name=value" to an excuse, for every session setting so far */
    uint64_t crashed;    /* when a primary last did */
    uint64_t rewound;    /* when a failover or a restore last went back in time */
    const char *rewind;
    const char *loss, *divergence;
};

struct excuses *excuses_new(void)
{
    struct excuses *excuses = g_new0(struct excuses, 1);
    pthread_mutex_init(&excuses->lock, NULL);
    excuses->texts = g_string_chunk_new(1024);
    excuses->current = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    excuses->ever = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return excuses;
}

void excuses_free(struct excuses *excuses)
{
    g_hash_table_destroy(excuses->ever);
    g_hash_table_destroy(excuses->current);
    g_string_chunk_free(excuses->texts);
    pthread_mutex_destroy(&excuses->lock);
    g_free(excuses);
}

static const struct durability *durability_of(const struct node *node)
{
    return &durabilities[node_server(node)->flavor];
}

/* "name=value", the same for every spelling of off. */
static char *setting_key(const char *name, const char *value)
{
    static const char *const offs[] = {"0", "false", "no", NULL};
    g_autofree char *lower = g_ascii_strdown(value, -1);
    return g_strconcat(name, "=", g_strv_contains(offs, lower) ? "off" : lower, NULL);
}

static const char *keep(struct excuses *excuses, const char *text)
{
    pthread_mutex_lock(&excuses->lock);
    const char *kept = g_string_chunk_insert_const(excuses->texts, text);
    pthread_mutex_unlock(&excuses->lock);
    return kept;
}

void excuses_note_toggle(struct watch_session *session, const Operation *operation)
{
    static const char *const excusing[] = {"synchronous_commit", "foreign_key_checks", "unique_checks", NULL};
    const Setting *setting = operation->toggle->setting;
    if (operation->toggle->mechanism != MECHANISM__SESSION || !setting || !g_strv_contains(excusing, setting->name))
        return;
    struct excuses *excuses = session->watch->excuses;
    char *key = setting_key(setting->name, setting->value);
    g_autofree char *text = g_strdup_printf("%s=%s, set in the session of %s at seq=%" PRIu64, setting->name,
                                            setting->value, session->worker, operation->started);
    pthread_mutex_lock(&excuses->lock);
    g_hash_table_insert(excuses->current, g_strconcat(session->worker, " ", setting->name, NULL),
                        g_strconcat(key, "\n", text, NULL));
    if (g_hash_table_contains(excuses->ever, key))
        g_free(key);
    else
        g_hash_table_insert(excuses->ever, key, g_string_chunk_insert_const(excuses->texts, text));
    pthread_mutex_unlock(&excuses->lock);
}

static const char *held_on_node(struct watch *watch, struct node *node, const char *name, const char *value,
                                uint64_t from, struct arena *arena)
{
    const SettingChange *change = history_may_have_held(node_history(node), name, value, from, UINT64_MAX, arena);
    if (!change)
        return NULL;
    const char *how = change->mechanism == MECHANISM__STARTUP ? "at the start of" : "on";
    return keep(watch->excuses, arena_printf(arena, "%s=%s, set %s %s at seq=%" PRIu64, name, change->setting->value,
                                             how, node_name(node), change->from));
}

static const char *held_in_session(struct watch_session *session, const char *name, const char *value)
{
    struct excuses *excuses = session->watch->excuses;
    g_autofree char *key = setting_key(name, value);
    const char *excuse = NULL;
    pthread_mutex_lock(&excuses->lock);
    const char *entry =
        g_hash_table_lookup(excuses->current, arena_printf(session->arena, "%s %s", session->worker, name));
    if (entry && g_str_has_prefix(entry, key) && entry[strlen(key)] == '\n')
        excuse = g_string_chunk_insert_const(excuses->texts, entry + strlen(key) + 1);
    pthread_mutex_unlock(&excuses->lock);
    return excuse;
}

static const char *held_at_commit(struct watch_session *session, const char *name, const char *value)
{
    const char *excuse = held_in_session(session, name, value);
    if (excuse)
        return excuse;
    return held_on_node(session->watch, session->node, name, value, session->transaction.started, session->arena);
}

struct hazard excuses_hazard(struct watch_session *session)
{
    const struct durability *durability = durability_of(session->node);
    struct hazard hazard = {.node = session->node};
    hazard.on_crash = held_at_commit(session, durability->name, durability->unwritten);
    if (durability->unreplicated)
        hazard.on_failover =
            hazard.on_crash ? hazard.on_crash : held_at_commit(session, durability->name, durability->unreplicated);
    return hazard;
}

const char *excuses_for_loss(struct watch *watch, const struct hazard *hazard, uint64_t since, const struct node *node)
{
    struct excuses *excuses = watch->excuses;
    const char *excuse = NULL;
    pthread_mutex_lock(&excuses->lock);
    if (excuses->rewound > since)
        excuse = excuses->rewind;
    else if (hazard->node != node)
        excuse = hazard->on_failover;
    else if (excuses->crashed > since)
        excuse = hazard->on_crash;
    pthread_mutex_unlock(&excuses->lock);
    return excuse;
}

const char *watch_setting_excuse(struct watch *watch, struct node *node, const char *name, const char *value)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *key = setting_key(name, value);
    pthread_mutex_lock(&watch->excuses->lock);
    const char *excuse = g_hash_table_lookup(watch->excuses->ever, key);
    pthread_mutex_unlock(&watch->excuses->lock);
    return excuse ? excuse : held_on_node(watch, node, name, value, 0, arena);
}

static void note_crash(struct watch *watch, struct node *node, uint64_t now)
{
    struct excuses *excuses = watch->excuses;
    const struct durability *durability = durability_of(node);
    const char *excuse = watch_setting_excuse(watch, node, durability->name, durability->unwritten);
    pthread_mutex_lock(&excuses->lock);
    if (node_role(node) == NODE_PRIMARY) {
        excuses->crashed = now;
        if (excuse)
            excuses->loss = excuse;
    }
    if (excuse && durability->splits_logs)
        excuses->divergence = excuse;
    pthread_mutex_unlock(&excuses->lock);
}

void watch_upset(struct watch *watch, struct node *node, enum upset upset)
{
    struct excuses *excuses = watch->excuses;
    uint64_t now = recorder_sequence(watch->recorder);
    if (upset == UPSET_CRASH) {
        note_crash(watch, node, now);
        return;
    }
    const char *what = upset == UPSET_FAILOVER ? "a failover to an asynchronous replica" : "a restore";
    g_autofree char *text = g_strdup_printf("%s at seq=%" PRIu64, what, now);
    pthread_mutex_lock(&excuses->lock);
    excuses->rewound = now;
    excuses->loss = excuses->rewind = g_string_chunk_insert_const(excuses->texts, text);
    pthread_mutex_unlock(&excuses->lock);
}

static const char *read_locked(struct excuses *excuses, const char *const *field)
{
    pthread_mutex_lock(&excuses->lock);
    const char *text = *field;
    pthread_mutex_unlock(&excuses->lock);
    return text;
}

const char *watch_loss_excuse(struct watch *watch)
{
    return read_locked(watch->excuses, &watch->excuses->loss);
}

const char *watch_divergence_excuse(struct watch *watch)
{
    return read_locked(watch->excuses, &watch->excuses->divergence);
}
