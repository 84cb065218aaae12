/* The bundles in an output folder. */
#include <unistd.h>

#include "common/bundle.h"
#include "common/files.h"
#include "coordinator/triage/filing.h"

char *triage_bundle_folder(const struct triage *triage, uint64_t finding)
{
    return g_strdup_printf("%s/bundles/%zu", triage->dir, (size_t)finding);
}

static char *published_folder(const struct triage *triage, const char *failure)
{
    return g_build_filename(triage->dir, "failures", failure, NULL);
}

void triage_add_bundle(struct triage *triage, uint64_t finding, const char *left_behind)
{
    STORE_RUN(triage->store, "UPDATE bundles SET arrived = 1, left_behind = ? WHERE finding = ?", SQL_TEXT(left_behind),
              SQL_INT(finding));
    bundles_publish(triage, 0);
}

char *triage_failure_folder(struct triage *triage, const char *id, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (!(id = failure_find(triage->store, id, arena, err)))
        return NULL;
    struct signature failure = failure_load(triage->store, id, arena);
    if (STORE_RUN(triage->store, "SELECT bundle FROM failures WHERE id = ?", SQL_TEXT(failure.id)))
        return published_folder(triage, failure.id);
    error_set(err, "failure %s has no bundle", failure.id);
    return NULL;
}

/* With `finding` 0, the folder goes. */
static void publish(struct triage *triage, const char *failure, uint64_t finding)
{
    g_autofree char *source = triage_bundle_folder(triage, finding), *target = published_folder(triage, failure);
    struct error err;
    if (finding && access(source, F_OK) != 0)
        return; /* a user deleted it, which must not stop the coordinator */
    if (!tree_remove(target, &err) ||
        (finding && !(folder_make(target, 0777, &err) && tree_copy(source, target, &err))))
        store_fail(triage->store, &err);
    STORE_RUN(triage->store, "UPDATE failures SET bundle = nullif(?, 0) WHERE id = ?", SQL_INT(finding),
              SQL_TEXT(failure));
}

/* Whether a user ran `squall reduce` on the copy. */
static bool reduced_by_hand(struct triage *triage, const char *failure, uint64_t finding)
{
    g_autofree char *source = triage_bundle_folder(triage, finding), *target = published_folder(triage, failure);
    return bundle_is_reduced(target) && !bundle_is_reduced(source);
}

void bundles_publish(struct triage *triage, uint64_t changed)
{
    /* The best is a reduced one: of the failure's own signature, and the shortest. Else one that may yet replay. */
    sqlite3_stmt *row =
        STORE_QUERY(triage->store,
                    "WITH choice AS MATERIALIZED (SELECT id, bundle,"
                    "   (SELECT finding FROM bundles b JOIN findings f ON f.id = finding"
                    "    WHERE b.failure = failures.id AND arrived"
                    "    ORDER BY statements IS NULL, own != f.failure, state, reduction IS NOT NULL, statements, "
                    "finding LIMIT 1) AS best,"
                    "   (SELECT failure = failures.id FROM bundles WHERE finding = bundle) AS belongs FROM failures)"
                    " SELECT id, bundle, best, belongs FROM choice WHERE bundle IS NOT best OR best = ?",
                    SQL_INT(changed));
    while (store_row(triage->store, row))
        if (!column_int(row, 3) || !reduced_by_hand(triage, column_text(row, 0), column_int(row, 1)))
            publish(triage, column_text(row, 0), column_int(row, 2));
}
