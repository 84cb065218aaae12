#include "agent/vars/verify.h"

#include <string.h>

#include "agent/node/cluster.h"
#include "agent/trial/recorder.h"
#include "agent/vars/dialect.h"
#include "agent/vars/node_pool.h"
#include "agent/vars/pool_parts.h"
#include "agent/vars/probe.h"
#include "agent/vars/readback.h"
#include "agent/vars/spec.h"
#include "agent/vars/value.h"
#include "common/files.h"
#include "common/message.h"

enum { RANGE_POINTS = 16, BUSY_WAIT_S = 60, BUSY_PAUSE_US = 50 * 1000 };

struct verifier {
    const TrialSpec *spec;
    struct trial_host host;
    const char *output;
    size_t lives;
    struct verification *result;
    struct arena *arena;
    struct error *err;
};

/* One node, from its roll to its end. */
struct life {
    struct recorder *recorder;
    struct cluster *cluster;
    struct node *node;
};

static void add_misfit(struct verifier *verifier, Mechanism mechanism, const Setting *setting, const char *reason)
{
    struct arena *arena = verifier->arena;
    const Setting *copy = setting ? message_copy(arena, setting) : MESSAGE_NEW(arena, setting);
    ARENA_PUSH(arena, verifier->result, misfits, ((struct misfit){mechanism, copy, arena_strdup(arena, reason)}));
}

static void take_record(const Record *record, void *verifier)
{
    const Finding *finding = record->finding;
    if (finding)
        add_misfit(verifier, MECHANISM__STARTUP, finding->n_culprits ? finding->culprits[0] : NULL, finding->message);
}

static bool life_begin(struct verifier *verifier, struct life *life, struct settings roll)
{
    struct arena *arena = verifier->arena;
    NodeSettings *rolled = MESSAGE_NEW(arena, node_settings);
    rolled->node = verifier->spec->scenario->nodes[0]->name;
    rolled->startup = roll.items;
    rolled->n_startup = roll.n_items;
    Case *recorded = MESSAGE_NEW(arena, case);
    ARENA_PUSH(arena, recorded, rolls, rolled);

    verifier->host.trial_folder = arena_printf(arena, "%s/%zu", verifier->output, ++verifier->lives);
    life->recorder = recorder_new(&verifier->host);
    life->cluster = folder_make(verifier->host.trial_folder, 0700, verifier->err)
                        ? cluster_new(verifier->spec, recorded, &verifier->host, life->recorder, verifier->err)
                        : NULL;
    life->node = life->cluster ? cluster_node_at(life->cluster, 0) : NULL;
    return life->cluster && cluster_boot(life->cluster);
}

/* False if the host was at fault. */
static bool life_end(struct verifier *verifier, struct life *life)
{
    bool ok = life->cluster;
    if (ok) {
        const char *reason;
        cluster_shut_down(life->cluster);
        if (recorder_verdict(life->recorder, &reason) == VERDICT__ERROR)
            ok = error_set(verifier->err, "%s", reason);
        cluster_free(life->cluster);
    }
    recorder_free(life->recorder);
    return ok;
}

static struct settings values_of(const VariableSpec *spec, Mechanism mechanism, struct arena *arena)
{
    struct settings values = {0};
    uint64_t count = spec_count(spec);
    uint64_t points = spec->range ? MIN(count, RANGE_POINTS) : count;
    for (uint64_t i = 0; i < points + (mechanism == MECHANISM__SESSION ? spec->n_flips : 0); i++) {
        const char *value = i >= points ? spec->flips[i - points]
                                        : spec_value(spec, points < count ? i * (count - 1) / (points - 1) : i, arena);
        bool seen = mechanism == MECHANISM__STARTUP && value_is_default(value);
        for (size_t j = 0; j < values.n_items; j++)
            seen = seen || strcmp(values.items[j]->value, value) == 0;
        if (!seen)
            ARENA_PUSH(arena, &values, items,
                       setting_new(arena, arena_strdup(arena, spec->name), arena_strdup(arena, value)));
    }
    return values;
}

static bool may_cause(const VariableSpec *spec, const char *code)
{
    for (size_t i = 0; i < spec->n_errors; i++)
        if (strcmp(spec->errors[i], code) == 0)
            return true;
    return false;
}

/* Waits out an error that the spec allows for, as while the last value is still being applied. */
static bool send_toggle(struct verifier *verifier, struct db *db, const VariableSpec *spec, const Toggle *toggle)
{
    struct toggle_sql sql = toggle_sql(db_flavor(db), toggle, verifier->arena);
    int64_t deadline = g_get_monotonic_time() + BUSY_WAIT_S * G_USEC_PER_SEC;
    for (size_t i = 0; i < sql.count;) {
        const struct db_result *result = db_query(db, sql.statements[i], VARS_QUERY_LIMIT_MS);
        if (result->status == DB_OK) {
            i++;
        } else if (may_cause(spec, result->code) && g_get_monotonic_time() < deadline) {
            g_usleep(BUSY_PAUSE_US);
        } else {
            add_misfit(verifier, toggle->mechanism, toggle->setting, result->message);
            return false;
        }
    }
    return true;
}

static void read_session(struct verifier *verifier, struct db *db, const VariableSpec *spec, const Setting *setting)
{
    g_autoptr(Arena) arena = arena_new();
    struct error ignored; /* a timeout that was just set may cut the query short */
    const Probe *live = probe_live(db, SESSION_VALUES, arena, &ignored);
    const ProbedVariable *variable = live ? probe_find(live, spec->name) : NULL;
    if (variable && !spec->adjusted && !readback_matches(live->flavor, variable, setting->value))
        add_misfit(verifier, MECHANISM__SESSION, setting, arena_printf(arena, "it reads \"%s\"", variable->value));
}

static void try_toggle(struct verifier *verifier, struct life *life, struct db *db, const VariableSpec *spec,
                       const Toggle *toggle)
{
    verifier->result->tried[toggle->mechanism]++;
    if (!send_toggle(verifier, db, spec, toggle))
        return;
    if (toggle->mechanism == MECHANISM__SESSION) {
        read_session(verifier, db, spec, toggle->setting);
        return;
    }
    struct history *history = node_history(life->node);
    uint64_t now = recorder_sequence(life->recorder);
    history_end(history, history_begin(history, toggle, now), CHANGE_MADE, now);
    struct setting_findings findings = history_check(history, node_pool(life->node), db, now, verifier->arena);
    for (size_t i = 0; i < findings.n_items; i++)
        add_misfit(verifier, toggle->mechanism, findings.items[i]->culprits[0], findings.items[i]->message);
}

/* Each session value gets a connection of its own, since the one before may be a timeout. */
static bool try_toggles(struct verifier *verifier, struct life *life, const VariableSpec *spec, Mechanism mechanism)
{
    struct settings values = values_of(spec, mechanism, verifier->arena);
    if (*spec->pin)
        ARENA_PUSH(verifier->arena, &values, items, setting_new(verifier->arena, spec->name, spec->pin));
    for (size_t i = 0; i < values.n_items && !recorder_halted(life->recorder); i++) {
        g_autoptr(Db) db = db_connect(node_address(life->node), VARS_QUERY_LIMIT_MS, verifier->err);
        if (!db)
            return node_await_crash(life->node);
        try_toggle(verifier, life, db, spec, &(Toggle){.mechanism = mechanism, .setting = values.items[i]});
    }
    return true;
}

/* The startup values that are still to try: a list for each variable. */
struct backlog {
    struct settings *lists;
    size_t n_lists;
};

/* The next value of each variable. One that a constraint has replaced stays for a later roll. */
static struct settings next_roll(struct verifier *verifier, const struct pool *pool, const struct backlog *backlog)
{
    struct settings roll = {0};
    for (size_t i = 0; i < backlog->n_lists; i++)
        if (backlog->lists[i].n_items)
            ARENA_PUSH(verifier->arena, &roll, items, backlog->lists[i].items[0]);
    roll = pool_meet_needs(pool, roll, verifier->arena);
    for (size_t i = 0; i < backlog->n_lists; i++) {
        struct settings *list = &backlog->lists[i];
        if (list->n_items && settings_share_any(roll, (struct settings){list->items, 1})) {
            *list = (struct settings){list->items + 1, list->n_items - 1};
            verifier->result->tried[MECHANISM__STARTUP]++;
        }
    }
    return roll;
}

static bool try_startup(struct verifier *verifier, const struct pool *pool)
{
    struct backlog backlog = {0};
    for (size_t i = 0; i < pool_size(pool); i++)
        if (spec_has(pool_spec(pool, i), MECHANISM__STARTUP))
            ARENA_PUSH(verifier->arena, &backlog, lists,
                       values_of(pool_spec(pool, i), MECHANISM__STARTUP, verifier->arena));
    for (struct settings roll; (roll = next_roll(verifier, pool, &backlog)).n_items;) {
        struct life life;
        life_begin(verifier, &life, roll);
        if (!life_end(verifier, &life))
            return false;
    }
    return true;
}

bool verify_variables(const TrialSpec *spec, const struct trial_host *host, const struct pool *pool,
                      struct verification *result, struct arena *arena, struct error *err)
{
    *result = (struct verification){.variables = pool_size(pool)};
    struct verifier verifier = {spec, *host, host->trial_folder, 0, result, arena, err};
    verifier.host.sink = take_record;
    verifier.host.sink_data = &verifier;

    struct life life;
    bool booted = life_begin(&verifier, &life, (struct settings){0});
    bool connected = true;
    for (Mechanism mechanism = 0; booted && mechanism < MECHANISM__STARTUP; mechanism++)
        for (size_t i = 0; connected && i < pool_size(pool); i++)
            if (spec_has(pool_spec(pool, i), mechanism))
                connected = try_toggles(&verifier, &life, pool_spec(pool, i), mechanism);
    return life_end(&verifier, &life) && connected && (!booted || try_startup(&verifier, pool));
}
