/* What users say about failures: merge, split, fixed. */
#include <string.h>

#include "coordinator/triage/filing.h"

static void refile_all(struct triage *triage)
{
    filing_redo(triage, STORE_QUERY(triage->store, "SELECT id, gist FROM findings"), NULL);
}

static void describe(struct store *store, const char *id, GString *answer, struct arena *arena)
{
    struct signature failure = failure_load(store, id, arena);
    size_t count = STORE_RUN(store, "SELECT count(*) FROM findings WHERE failure = ?", SQL_TEXT(failure.id));
    g_string_append_printf(answer, "%s has %zu finding%s: %s\n", failure.id, count, count == 1 ? "" : "s",
                           failure.title);
}

static bool merge(struct triage *triage, const struct signature *failures, size_t count, struct error *err)
{
    if (count < 2)
        return error_set(err, "name two or more failures to merge");
    for (size_t i = 1; i < count; i++)
        filing_merge(triage, failures[i].id, failures[0].id);
    return true;
}

static bool split_off(struct triage *triage, const struct signature *whole, const char *pattern, GString *answer,
                      struct arena *arena, struct error *err)
{
    GError *cause = NULL;
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, &cause);
    if (!regex)
        return error_from_glib(err, cause);
    struct signature part = signature_split(whole, pattern, arena);
    filing_register(triage, NULL, &part);
    STORE_RUN(triage->store, "UPDATE failures SET merged_into = NULL WHERE id = ?", SQL_TEXT(part.id));
    STORE_RUN(triage->store, "INSERT OR IGNORE INTO splits VALUES (?, ?)", SQL_TEXT(whole->id), SQL_TEXT(pattern));
    filing_redo_failure(triage, whole->id);
    describe(triage->store, part.id, answer, arena);
    return true;
}

/* Undoes the merges into a failure: a user's, and those that triage made. */
static bool take_apart(struct triage *triage, const char *id, struct error *err)
{
    struct store *store = triage->store;
    bool merged =
        STORE_RUN(store, "UPDATE failures SET merged_into = NULL WHERE merged_into = ? RETURNING 1", SQL_TEXT(id));
    if (!merged && !STORE_RUN(store,
                              "UPDATE failures SET apart = 1 WHERE NOT coarse AND id != ?1"
                              " AND id IN (SELECT own FROM findings WHERE failure = ?1) RETURNING 1",
                              SQL_TEXT(id)))
        return error_set(err, "nothing was merged into %s; say which findings leave with --match", id);
    filing_redo_failure(triage, id);
    return true;
}

static void mark(struct triage *triage, const struct signature *failure, bool fixed, GString *answer)
{
    STORE_RUN(triage->store,
              "UPDATE failures SET fixed_after = iif(?, (SELECT coalesce(max(id), 0) FROM sweeps), NULL) WHERE id = ?",
              SQL_INT(fixed), SQL_TEXT(failure->id));
    filing_redo_failure(triage, failure->id);
    g_string_append_printf(answer, "%s is %s: %s\n", failure->id, fixed ? "marked fixed" : "no longer marked fixed",
                           failure->title);
}

static bool apply(struct triage *triage, const TriageRequest *request, const struct signature *failures,
                  GString *answer, struct arena *arena, struct error *err)
{
    switch (request->verb) {
    case TRIAGE_VERB__MERGE_FAILURES:
        if (!merge(triage, failures, request->n_failures, err))
            return false;
        break;
    case TRIAGE_VERB__SPLIT_FAILURE:
        if (request->n_failures != 1)
            return error_set(err, "name one failure to split");
        if (!(*request->pattern ? split_off(triage, failures, request->pattern, answer, arena, err)
                                : take_apart(triage, failures->id, err)))
            return false;
        break;
    case TRIAGE_VERB__MARK_FIXED:
    case TRIAGE_VERB__MARK_OPEN:
        for (size_t i = 0; i < request->n_failures; i++)
            mark(triage, &failures[i], request->verb == TRIAGE_VERB__MARK_FIXED, answer);
        return true;
    case TRIAGE_VERB__REGROUP:
        refile_all(triage);
        g_string_append_printf(answer, "%zu findings are in %zu failures\n",
                               (size_t)STORE_RUN(triage->store, "SELECT count(*) FROM findings"),
                               (size_t)STORE_RUN(triage->store, "SELECT count(DISTINCT failure) FROM findings"));
        return true;
    default:
        return error_set(err, "unknown triage request");
    }
    describe(triage->store, failures->id, answer, arena);
    return true;
}

bool triage_edit(struct triage *triage, const TriageRequest *request, GString *answer, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    struct signature *failures = ARENA_ARRAY(arena, struct signature, request->n_failures);
    for (size_t i = 0; i < request->n_failures; i++) {
        const char *id = failure_find(triage->store, request->failures[i], arena, err);
        if (!id)
            return false;
        failures[i] = failure_load(triage->store, id, arena);
    }
    if (!apply(triage, request, failures, answer, arena, err))
        return false;
    bundles_publish(triage, 0);
    return true;
}
