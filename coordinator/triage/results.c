/* Stores each trial's result in the forms that make reports quick. */
#include "coordinator/triage/results.h"

#include <math.h>
#include <zstd.h>

#include "coordinator/report/json_text.h"
#include "coordinator/triage/filing.h"
#include "coordinator/triage/summary.h"

#include "common/rules.h"
#include "common/words.h"

/* In results. Leases wait while either is done, so each does little at a time, and they seldom coincide. */
enum { FOLD_EVERY = 15, PACK_EVERY = 32 };
/* Far above what trials give. Without them, an agent could make a row that SQLite refuses at every later commit. */
enum { JSON_LIMIT = 4 << 20, SUMMARY_LIMIT = 32 << 20 };

#define SEPARATOR ",\n"

static json_t *counts_json(const ActionStats *stats)
{
    return json_pack("{sIsI}", "total", (json_int_t)stats->total, "ok", (json_int_t)stats->ok);
}

static json_t *actions_json(const Stats *stats, struct arena *arena)
{
    const Stats *grouped = stats_grouped(stats->actions, stats->n_actions, false, arena);
    json_t *actions = json_object();
    for (size_t i = 0; i < grouped->n_actions; i++)
        json_put(actions, grouped->actions[i]->action, counts_json(grouped->actions[i]));
    return actions;
}

static json_t *nodes_json(const TrialResult *result)
{
    json_t *nodes = json_array();
    for (size_t i = 0; i < result->n_rolls; i++) {
        const NodeSettings *roll = result->rolls[i];
        json_array_append_new(nodes, json_pack("{sosIso}", "name", json_text(roll->node), "run", (json_int_t)roll->run,
                                               "startup", json_settings(roll->startup, roll->n_startup)));
    }
    return nodes;
}

static char *result_json(const TrialResult *result, struct arena *arena)
{
    const TrialPlace *place = result->place;
    const Outcome *outcome = result->outcome;
    const Stats *stats = result->stats;
    json_t *trial = json_pack("{sIsI}", "id", (json_int_t)place->trial, "seed", (json_int_t)place->seed);
    json_put(trial, "scenario", json_text(place->scenario));
    json_put(trial, "agent", json_text(place->agent));
    json_put(trial, "install", json_text(place->install));
    json_put(trial, "version", json_text(place->server ? rules_server_name(place->server, arena) : ""));
    json_put(trial, "build", json_text(place->server ? place->server->build_id : ""));
    json_put(trial, "verdict", json_text(ENUM_WORD(verdict, outcome->verdict)));
    json_put(trial, "reason", json_text(outcome->reason));
    json_put(trial, "wall_s", json_seconds(outcome->wall_s));
    json_put(trial, "workload_s", json_seconds(stats->workload_s));
    json_put(trial, "client_cpu_s", json_seconds(outcome->client_cpu_s));
    json_put(trial, "statements", counts_json(stats_total(stats->actions, stats->n_actions, arena)));
    json_put(trial, "actions", actions_json(stats, arena));
    json_put(trial, "checks", json_counts(stats->checks, stats->n_checks));
    json_put(trial, "nodes", nodes_json(result));
    char *text = json_dumps(trial, JSON_COMPACT | JSON_REPORT_FLAGS);
    json_decref(trial);
    return text;
}

static void fold_all(struct store *store)
{
    for (uint64_t sweep; (sweep = STORE_RUN(store, "SELECT sweep FROM unfolded LIMIT 1"));) {
        g_autoptr(Arena) arena = arena_new();
        Summary *summary = summary_load(store, sweep, arena);
        if (summary__get_packed_size(summary) > SUMMARY_LIMIT)
            summary->n_actions = summary->n_checks = summary->n_installs = summary->n_setbacks = summary->n_values =
                summary->n_variables = summary->pairs.len = 0;
        STORE_RUN(store, "REPLACE INTO summaries VALUES (?, ?)", SQL_INT(sweep), SQL_MESSAGE(summary));
        STORE_RUN(store, "DELETE FROM unfolded WHERE sweep = ?", SQL_INT(sweep));
    }
}

static void pack_results(struct store *store, uint64_t last)
{
    sqlite3_stmt *row =
        STORE_QUERY(store, "SELECT sweep, group_concat(json, ?) FROM results WHERE id <= ? GROUP BY sweep",
                    SQL_TEXT(SEPARATOR), SQL_INT(last));
    while (store_row(store, row)) {
        const char *text = column_text(row, 1);
        size_t length = strlen(text), room = ZSTD_compressBound(length);
        void *pack = g_malloc(room);
        sqlite3_stmt *insert = STORE_QUERY(store, "INSERT INTO result_packs (sweep, pack) VALUES (?, ?)",
                                           SQL_INT(column_int(row, 0)), SQL_TEXT(NULL));
        sqlite3_bind_blob64(insert, 2, pack, ZSTD_compress(pack, room, text, length, 1), g_free);
        store_run(store, insert);
    }
    STORE_RUN(store, "DELETE FROM results WHERE id <= ?", SQL_INT(last));
}

static void print_pack(struct store *store, sqlite3_stmt *row, ZSTD_DCtx *context, FILE *out)
{
    ZSTD_inBuffer pack = {sqlite3_column_blob(row, 0), (size_t)sqlite3_column_bytes(row, 0), 0};
    char text[1 << 17];
    for (size_t status = 1; status != 0;) {
        ZSTD_outBuffer part = {text, sizeof text, 0};
        status = ZSTD_decompressStream(context, &part, &pack);
        if (ZSTD_isError(status)) {
            store_fail(store, &(struct error){.message = "the trials' results are damaged"});
            return;
        }
        fwrite(text, 1, part.pos, out);
    }
}

void results_print(struct store *store, uint64_t sweep, FILE *out)
{
    const char *before = "";
    ZSTD_DCtx *context = ZSTD_createDCtx();
    sqlite3_stmt *row = STORE_QUERY(store, "SELECT pack FROM result_packs WHERE sweep = ? ORDER BY id", SQL_INT(sweep));
    for (; store_row(store, row); before = SEPARATOR) {
        fputs(before, out);
        print_pack(store, row, context, out);
    }
    ZSTD_freeDCtx(context);
    row = STORE_QUERY(store, "SELECT json FROM results WHERE sweep = ? ORDER BY id", SQL_INT(sweep));
    for (; store_row(store, row); before = SEPARATOR)
        fprintf(out, "%s%s", before, column_text(row, 0));
}

static double sane_seconds(double seconds)
{
    return isfinite(seconds) && seconds > 0 ? seconds : 0;
}

void triage_add_result(struct triage *triage, const TrialResult *given)
{
    struct store *store = triage->store;
    g_autoptr(Arena) arena = arena_new();
    Outcome outcome = given->outcome ? *given->outcome : (Outcome)OUTCOME__INIT;
    if (outcome.verdict < VERDICT__PASS || outcome.verdict > VERDICT__ERROR)
        outcome.verdict = VERDICT__ERROR;
    outcome.wall_s = sane_seconds(outcome.wall_s);
    outcome.client_cpu_s = sane_seconds(outcome.client_cpu_s);
    TrialResult result = *given;
    result.outcome = &outcome;
    result.stats = given->stats ? given->stats : MESSAGE_NEW(arena, stats);

    uint64_t sweep = result.place->sweep;
    g_autofree char *json = result_json(&result, arena);
    if (strlen(json) > JSON_LIMIT) {
        outcome.reason = "its result was too large to keep";
        result.stats = MESSAGE_NEW(arena, stats);
        result.n_rolls = 0;
        g_free(json);
        json = result_json(&result, arena);
    }
    uint64_t id = STORE_RUN(store, "INSERT INTO results (sweep, json) VALUES (?, ?) RETURNING id", SQL_INT(sweep),
                            SQL_TEXT(json));
    if (id % PACK_EVERY == 0)
        pack_results(store, id - PACK_EVERY);
    if (outcome.verdict == VERDICT__FAIL) {
        TrialResult rolls = TRIAL_RESULT__INIT;
        rolls.rolls = result.rolls;
        rolls.n_rolls = result.n_rolls;
        STORE_RUN(store, "REPLACE INTO failed_rolls VALUES (?, ?, ?)", SQL_INT(result.place->trial), SQL_INT(sweep),
                  SQL_MESSAGE(&rolls));
    }
    if (STORE_RUN(store, "INSERT INTO unfolded (sweep, result) VALUES (?, ?) RETURNING id", SQL_INT(sweep),
                  SQL_MESSAGE(&result)) >= FOLD_EVERY)
        fold_all(store);
}
