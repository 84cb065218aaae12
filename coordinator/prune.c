#include "coordinator/prune.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/files.h"
#include "coordinator/triage/triage.h"

/* So that a coordinator never waits long for its turn to write. */
enum { TRIALS_AT_ONCE = 500 };

static GArray *read_ids(struct store *store, sqlite3_stmt *row)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    while (store_row(store, row))
        g_array_append_vals(ids, (uint64_t[]){column_int(row, 0)}, 1);
    return ids;
}

GArray *prune_select(struct store *store, const struct prune_filter *filter)
{
    return read_ids(store, STORE_QUERY(store,
                                       "SELECT id FROM sweeps WHERE state != 'running' AND ?1 IN (0, id) AND"
                                       " (?2 = 0 OR ended_ms <= ?3 - ?2) AND"
                                       " id NOT IN (SELECT id FROM sweeps ORDER BY id DESC LIMIT ?4) ORDER BY id",
                                       SQL_INT(filter->sweep), SQL_INT(filter->age_ms),
                                       SQL_INT(g_get_real_time() / 1000), SQL_INT(filter->keep)));
}

/* Under `squall run`, a trial's later attempts have folders beside its first. */
static bool remove_folders(const char *dir, uint64_t trial, struct error *err)
{
    for (unsigned attempt = 1;; attempt++) {
        g_autofree char *folder =
            g_strdup_printf(attempt > 1 ? "%s/trials/%" PRIu64 ".%u" : "%s/trials/%" PRIu64, dir, trial, attempt);
        if (attempt > 1 && access(folder, F_OK) != 0)
            return true;
        if (!tree_remove(folder, err))
            return false;
    }
}

bool prune_sweep(struct store *store, const char *dir, uint64_t sweep, struct error *err)
{
    for (;;) {
        g_autoptr(GArray) trials =
            read_ids(store, STORE_QUERY(store, "SELECT id FROM trials WHERE sweep = ? ORDER BY id LIMIT ?",
                                        SQL_INT(sweep), SQL_INT(TRIALS_AT_ONCE)));
        if (!trials->len)
            break;
        for (guint i = 0; i < trials->len; i++)
            if (!remove_folders(dir, g_array_index(trials, uint64_t, i), err))
                return false;
        store_begin(store);
        STORE_RUN(store, "DELETE FROM trials WHERE sweep = ? AND id <= ?", SQL_INT(sweep),
                  SQL_INT(g_array_index(trials, uint64_t, trials->len - 1)));
        if (!store_commit(store, err))
            return false;
    }
    g_autoptr(Triage) triage = triage_open(store, dir);
    store_begin(store);
    triage_prune(triage, sweep);
    STORE_RUN(store, "DELETE FROM sweeps WHERE id = ?", SQL_INT(sweep));
    return store_commit(store, err);
}
