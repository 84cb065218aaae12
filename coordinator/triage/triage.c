#include "coordinator/triage/filing.h"

#include <string.h>

#include "common/embedded.h"
#include "common/files.h"
#include "common/rules.h"

enum {
    BUNDLES_PER_FAILURE = 3,
    BUNDLES_PER_COARSE_FAILURE = 16,
    FEW_SETTINGS = 3, /* more than this in an unfinished reduction are mostly bystanders */
    MOST_NEIGHBORS = 4,
    GIST_LIST_LIMIT = 256,
};

const char *triage_schema(void)
{
    return embedded_text(coordinator_files, "triage/schema.sql");
}

struct triage *triage_open(struct store *store, const char *dir)
{
    struct triage *triage = g_new(struct triage, 1);
    *triage = (struct triage){store, g_strdup(dir), filing_rules_new()};
    return triage;
}

void triage_close(struct triage *triage)
{
    if (!triage)
        return;
    g_hash_table_unref(triage->rules);
    g_free(triage->dir);
    g_free(triage);
}

bool triage_add_sweep(struct triage *triage, uint64_t sweep, const Rules *rules, struct error *err)
{
    if (!rules)
        return true;
    g_autoptr(RuleSet) set = rule_set_new(rules, err);
    if (set)
        STORE_RUN(triage->store, "REPLACE INTO rule_sets VALUES (?, ?)", SQL_INT(sweep), SQL_MESSAGE(rules));
    return set != NULL;
}

/* What signatures and rules look at. */
static Finding gist_of(const Finding *finding)
{
    Finding gist = *finding;
    gist.n_evidence = gist.n_settings = gist.base.n_unknown_fields = 0;
    gist.n_frames = MIN(gist.n_frames, GIST_LIST_LIMIT);
    gist.n_features = MIN(gist.n_features, GIST_LIST_LIMIT);
    gist.n_culprits = MIN(gist.n_culprits, GIST_LIST_LIMIT);
    return gist;
}

/* The first few of each failure. Wrong results that look alike may still be other bugs, so each new form of one gets a
 * bundle too, and those that were not narrowed go on being sampled, at half the rate after each sample. */
static bool wants_bundle(struct store *store, uint64_t id, uint64_t sweep, const Finding *gist, bool new_cause,
                         const struct filing *filing)
{
    if (filing->echo)
        return false;
    uint64_t asked = STORE_RUN(store,
                               "SELECT count(*) FROM bundles JOIN findings ON id = finding"
                               " WHERE bundles.failure = ? AND bundles.sweep = ? AND state <= ?",
                               SQL_TEXT(filing->failure.id), SQL_INT(sweep), SQL_INT(filing->state));
    if (filing->state != STATE_NEW)
        return asked == 0;
    uint64_t allowed = filing->failure.coarse || new_cause ? BUNDLES_PER_COARSE_FAILURE : BUNDLES_PER_FAILURE;
    return asked < allowed || (gist->kind == FINDING_KIND__WRONG_RESULT && !gist->narrowed &&
                               id % (4ULL << MIN(asked - allowed, 32)) == 0);
}

/* What a cause takes in changes when it is new, and each time its sightings double. Says whether it is new. */
static bool learn_cause(struct triage *triage, const Finding *cause, struct arena *arena)
{
    struct signature signature = signature_of(cause, arena);
    filing_register(triage, cause, &signature);
    uint64_t sightings =
        STORE_RUN(triage->store, "UPDATE failures SET sightings = sightings + 1 WHERE id = ? RETURNING sightings",
                  SQL_TEXT(signature.id));
    if ((sightings & (sightings - 1)) == 0) {
        filing_redo(triage,
                    STORE_QUERY(triage->store, "SELECT id, gist FROM findings WHERE kind = ?", SQL_INT(cause->kind)),
                    cause);
        filing_redo(triage,
                    STORE_QUERY(triage->store,
                                "SELECT f.id, cause FROM findings f JOIN failures ON failures.id = failure"
                                " WHERE own != failure AND cause IS NOT NULL"),
                    cause);
        bundles_publish(triage, 0);
    }
    return sightings == 1;
}

struct filed_finding triage_add_finding(struct triage *triage, const TrialPlace *given, const Finding *finding)
{
    struct store *store = triage->store;
    g_autoptr(Arena) arena = arena_new();
    ServerInfo server = given->server ? *given->server : (ServerInfo)SERVER_INFO__INIT;
    server.n_capabilities = 0;
    TrialPlace place = *given;
    place.server = &server;
    Finding gist = gist_of(finding);
    bool new_cause = finding_is_cause(&gist) && learn_cause(triage, &gist, arena);

    struct filed_finding filed = {0};
    filed.id = STORE_RUN(store,
                         "INSERT INTO findings (sweep, trial, seed, time_ms, agent, version, kind, place, gist)"
                         " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                         SQL_INT(place.sweep), SQL_INT(place.trial), SQL_INT(place.seed), SQL_INT(place.time_ms),
                         SQL_TEXT(place.agent), SQL_TEXT(rules_server_name(&server, arena)), SQL_INT(gist.kind),
                         SQL_MESSAGE(&place), SQL_MESSAGE(&gist));
    STORE_RUN(store, "INSERT INTO evidence VALUES (?, ?)", SQL_INT(filed.id), SQL_MESSAGE(finding));
    struct filing filing = filing_file(triage, filed.id, &place, &gist, arena);
    if (gist.kind == FINDING_KIND__CORRUPTION) {
        filing_redo(triage, STORE_QUERY(store, "SELECT id, gist FROM findings WHERE trial = ?", SQL_INT(place.trial)),
                    NULL);
        bundles_publish(triage, 0);
    }
    g_strlcpy(filed.failure, filing.failure.id, sizeof filed.failure);
    g_strlcpy(filed.title, filing.failure.title, sizeof filed.title);
    filed.is_first = !STORE_RUN(store, "SELECT 1 FROM findings WHERE sweep = ? AND failure = ? AND id != ? LIMIT 1",
                                SQL_INT(place.sweep), SQL_TEXT(filed.failure), SQL_INT(filed.id));
    filed.is_new = filing.state == STATE_NEW &&
                   !STORE_RUN(store, "SELECT 1 FROM known_from_baseline WHERE sweep = ? AND failure = ?",
                              SQL_INT(place.sweep), SQL_TEXT(filed.failure));
    bool founds_failure = new_cause && strcmp(filed.failure, signature_of(&gist, arena).id) == 0;
    filed.wants_bundle =
        *finding->bundle && (founds_failure || wants_bundle(store, filed.id, place.sweep, &gist, new_cause, &filing));
    if (filed.wants_bundle)
        STORE_RUN(store, "INSERT INTO bundles (finding, sweep, failure) VALUES (?, ?, ?)", SQL_INT(filed.id),
                  SQL_INT(place.sweep), SQL_TEXT(filed.failure));
    return filed;
}

struct finding_ids triage_unreduced(struct triage *triage, struct arena *arena)
{
    struct finding_ids ids = {0};
    sqlite3_stmt *row =
        STORE_QUERY(triage->store, "SELECT id FROM bundles JOIN findings f ON id = finding"
                                   " WHERE arrived AND reduction IS NULL ORDER BY own != f.failure, id");
    while (store_row(triage->store, row))
        ARENA_PUSH(arena, &ids, items, column_int(row, 0));
    return ids;
}

/* A failure needs one reduction, and of its own form if it has several. One that came to nothing does not count. */
static bool lacks_reduction(struct store *store, uint64_t finding)
{
    return !STORE_RUN(store,
                      "SELECT 1 FROM findings f JOIN bundles b ON (b.failure, b.sweep) = (f.failure, f.sweep)"
                      " JOIN findings other ON other.id = b.finding"
                      " WHERE f.id = ? AND reduction_claimed AND (reduction IS NULL OR statements IS NOT NULL)"
                      " AND (other.own = f.failure OR f.own != f.failure)",
                      SQL_INT(finding));
}

/* Of the wrong results that are not narrowed, each that nothing explains is reduced. So is a sample of the others, in
 * case one is another bug. */
static bool may_hide_a_bug(struct store *store, uint64_t finding)
{
    return STORE_RUN(store,
                     "SELECT own = f.failure OR ?2 <= (SELECT count(*) FROM bundles b"
                     "   WHERE (b.failure, b.sweep) = (f.failure, f.sweep) AND finding < ?1 AND NOT reduction_claimed)"
                     " FROM findings f JOIN failures ON failures.id = own WHERE f.id = ?1 AND coarse",
                     SQL_INT(finding), SQL_INT(BUNDLES_PER_FAILURE));
}

bool triage_claim_reduction(struct triage *triage, uint64_t finding)
{
    struct store *store = triage->store;
    bool wanted =
        STORE_RUN(store, "SELECT state = ? FROM findings WHERE id = ?", SQL_INT(STATE_NEW), SQL_INT(finding)) &&
        (lacks_reduction(store, finding) || may_hide_a_bug(store, finding));
    return STORE_RUN(
        store, "UPDATE bundles SET reduction_claimed = 1 WHERE finding = ? AND (reduction_claimed OR ?) RETURNING 1",
        SQL_INT(finding), SQL_INT(wanted));
}

static struct signature failure_of(struct store *store, uint64_t finding, struct arena *arena)
{
    const char *id = "";
    sqlite3_stmt *row = STORE_QUERY(store, "SELECT failure FROM findings WHERE id = ?", SQL_INT(finding));
    while (store_row(store, row))
        id = arena_strdup(arena, column_text(row, 0));
    return failure_load(store, id, arena);
}

/* Whether neither a user nor a reduction has merged or parted it. */
static bool is_untouched(struct store *store, const char *failure)
{
    return STORE_RUN(store,
                     "SELECT NOT apart AND merged_into IS NULL AND fixed_after IS NULL"
                     " AND NOT EXISTS (SELECT 1 FROM failures WHERE merged_into = ?1) FROM failures WHERE id = ?1",
                     SQL_TEXT(failure));
}

/* If the first reduction of a narrowed failure finds the settings that it needs, the rest of its findings need them
 * too, though they could not tell. */
static void follow_reduction(struct triage *triage, uint64_t finding, const char *former, struct arena *arena)
{
    if (is_untouched(triage->store, former) &&
        !STORE_RUN(triage->store, "SELECT 1 FROM bundles WHERE failure = ? AND statements IS NOT NULL",
                   SQL_TEXT(former)))
        filing_merge(triage, former, failure_of(triage->store, finding, arena).id);
}

/* A fault that is left when one more piece is cut from the smallest case is the same bug. No crash goes under an error.
 */
static void take_in_neighbors(struct triage *triage, uint64_t finding, const Reduction *reduction)
{
    g_autoptr(Arena) arena = arena_new();
    FindingKind kind = reduction->finding->kind;
    for (size_t i = 0; i < MIN(reduction->n_neighbors, MOST_NEIGHBORS); i++) {
        Finding neighbor = gist_of(reduction->neighbors[i]);
        if (kind != FINDING_KIND__CRASH && (kind != FINDING_KIND__INTERNAL_ERROR || neighbor.kind != kind))
            continue;
        struct signature signature = signature_of(&neighbor, arena);
        filing_register(triage, NULL, &signature);
        if (is_untouched(triage->store, signature.id))
            filing_merge(triage, signature.id, failure_of(triage->store, finding, arena).id);
    }
}

/* The failure that a narrowed finding has founded, if `cause` is a smaller or a more telling form of it; else NULL. */
static const char *founded_failure(struct store *store, uint64_t finding, const Finding *cause, struct arena *arena)
{
    const char *founded = NULL;
    sqlite3_stmt *row =
        STORE_QUERY(store, "SELECT gist, own FROM findings WHERE id = ? AND own = failure", SQL_INT(finding));
    while (store_row(store, row)) {
        const Finding *gist = column_message(row, 0, &finding__descriptor, arena);
        bool smaller = gist && gist->narrowed;
        for (size_t i = 0; smaller && !finding_is_plain(gist) && i < cause->n_features; i++)
            smaller = finding_has_feature(gist, cause->features[i]);
        founded = smaller ? arena_strdup(arena, column_text(row, 1)) : NULL;
    }
    return founded;
}

static void file_as_reduced(struct triage *triage, uint64_t finding, const Finding *reduced)
{
    g_autoptr(Arena) arena = arena_new();
    Finding cause = gist_of(reduced);
    cause.reduced = true;
    const char *former = founded_failure(triage->store, finding, &cause, arena);
    learn_cause(triage, &cause, arena);
    filing_redo(triage,
                STORE_QUERY(triage->store, "UPDATE findings SET gist = ? WHERE id = ? AND kind = ? RETURNING id, gist",
                            SQL_MESSAGE(&cause), SQL_INT(finding), SQL_INT(cause.kind)),
                NULL);
    if (former)
        follow_reduction(triage, finding, former, arena);
}

bool reduction_tells(const Reduction *reduction)
{
    return reduction && reduction->finding && (reduction->finished || reduction->settings <= FEW_SETTINGS);
}

void triage_add_reduction(struct triage *triage, uint64_t finding, const Reduction *reduction)
{
    STORE_RUN(triage->store, "UPDATE bundles SET reduction = ?, statements = iif(?, ?, NULL) WHERE finding = ?",
              SQL_MESSAGE(reduction), SQL_INT(reduction->finding != NULL), SQL_INT(reduction->statements),
              SQL_INT(finding));
    if (reduction_tells(reduction) && reduction->finding->kind == FINDING_KIND__WRONG_RESULT)
        file_as_reduced(triage, finding, reduction->finding);
    if (reduction->finding)
        take_in_neighbors(triage, finding, reduction);
    bundles_publish(triage, finding);
}

/* A failure that shows only sometimes gets a try for each of its bundles, until the baseline has shown it. */
bool triage_claim_baseline(struct triage *triage, uint64_t finding)
{
    return STORE_RUN(triage->store,
                     "SELECT state = 0 AND (coarse OR NOT EXISTS (SELECT 1 FROM baseline_answers a"
                     "  WHERE a.sweep = f.sweep AND a.failure = f.failure AND form IN ('', own) AND shown))"
                     " FROM findings f JOIN failures ON failures.id = own WHERE f.id = ?",
                     SQL_INT(finding));
}

void triage_add_baseline(struct triage *triage, uint64_t finding, const char *install, const Replay *replay)
{
    if (replay->runs > 0)
        STORE_RUN(triage->store, "UPDATE bundles SET baseline = ?, baseline_shown = ? WHERE finding = ?",
                  SQL_TEXT(install), SQL_INT(replay->shown), SQL_INT(finding));
}

uint64_t triage_new_failures(struct triage *triage, uint64_t sweep)
{
    return STORE_RUN(triage->store,
                     "SELECT count(*) FROM failures"
                     " WHERE EXISTS (SELECT 1 FROM findings WHERE sweep = ?1 AND failure = failures.id AND state = 0)"
                     " AND id NOT IN (SELECT failure FROM known_from_baseline WHERE sweep = ?1)",
                     SQL_INT(sweep));
}

void triage_prune(struct triage *triage, uint64_t sweep)
{
    struct store *store = triage->store;
    sqlite3_stmt *row = STORE_QUERY(store, "SELECT finding FROM bundles WHERE sweep = ?", SQL_INT(sweep));
    while (store_row(store, row)) {
        g_autofree char *folder = triage_bundle_folder(triage, column_int(row, 0));
        struct error err;
        if (!tree_remove(folder, &err))
            store_fail(store, &err);
    }
    STORE_RUN(store, "DELETE FROM findings WHERE sweep = ?", SQL_INT(sweep));
    STORE_RUN(store, "DELETE FROM results WHERE sweep = ?", SQL_INT(sweep));
    STORE_RUN(store, "DELETE FROM result_packs WHERE sweep = ?", SQL_INT(sweep));
    STORE_RUN(store, "DELETE FROM failed_rolls WHERE sweep = ?", SQL_INT(sweep));
    STORE_RUN(store, "DELETE FROM unfolded WHERE sweep = ?", SQL_INT(sweep));
    STORE_RUN(store, "DELETE FROM summaries WHERE sweep = ?", SQL_INT(sweep));
    STORE_RUN(store, "DELETE FROM rule_sets WHERE sweep = ?", SQL_INT(sweep));
    bundles_publish(triage, 0);
}
