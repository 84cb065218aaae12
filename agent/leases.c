#include "agent/leases.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/files.h"

/* Trials watch their servers themselves, so this catches only a hang of Squall's own. */
enum { SILENCE_LIMIT_S = 2 * 3600 };

void leases_open(struct leases *leases, const char *dir, uint64_t quota_bytes)
{
    *leases = (struct leases){
        .state_folder = g_build_filename(dir, "agent", "leases", NULL),
        .trials_folder = g_build_filename(dir, "trials", NULL),
        .shelf = shelf_new(quota_bytes),
        .held = g_ptr_array_new_with_free_func((GDestroyNotify)holding_free),
    };
    g_autoptr(GDir) folders = g_dir_open(leases->state_folder, 0, NULL);
    for (const char *name; folders && (name = g_dir_read_name(folders));) {
        g_autofree char *path = g_build_filename(leases->state_folder, name, NULL);
        struct holding *holding = holding_recover(path);
        struct error err;
        if (holding)
            g_ptr_array_add(leases->held, holding);
        else
            tree_remove(path, &err);
    }
}

void leases_close(struct leases *leases)
{
    if (!leases->held)
        return;
    leases_stop_all(leases);
    g_ptr_array_unref(leases->held);
    shelf_free(leases->shelf);
    g_free(leases->trials_folder);
    g_free(leases->state_folder);
}

struct holding *leases_find(const struct leases *leases, uint64_t id)
{
    for (guint i = 0; i < leases->held->len; i++) {
        struct holding *holding = leases->held->pdata[i];
        if (holding->assignment->lease->id == id)
            return holding;
    }
    return NULL;
}

/* An earlier attempt, or a trial of another coordinator, may have the plain name. */
static char *trial_folder(const struct leases *leases, const Lease *lease, struct arena *arena)
{
    char *folder = arena_printf(arena, "%s/%" PRIu64, leases->trials_folder, lease->trial), *plain = folder;
    for (unsigned attempt = MAX(lease->attempt, 2); access(folder, F_OK) == 0; attempt++)
        folder = arena_printf(arena, "%s.%u", plain, attempt);
    return folder;
}

void leases_take(struct leases *leases, const Lease *lease, const struct trial_host *host)
{
    g_autoptr(Arena) arena = arena_new();
    const char *state_folder = arena_printf(arena, "%s/%" PRIu64, leases->state_folder, lease->id);
    Assignment *assignment = slot_assignment(lease, host ? host : &(struct trial_host){0}, arena);
    assignment->folder = lease->kind == LEASE_KIND__TRIAL ? trial_folder(leases, lease, arena)
                                                          : arena_printf(arena, "%s/task", state_folder);
    g_ptr_array_add(leases->held, holding_start(assignment, state_folder, !host));
}

void leases_stop_all(struct leases *leases)
{
    for (guint i = 0; i < leases->held->len; i++)
        holding_stop(leases->held->pdata[i], NULL);
}

static void remove_part(const char *folder, const char *part)
{
    g_autofree char *path = g_build_filename(folder, part, NULL);
    struct error err;
    tree_remove(path, &err);
}

static void shelve(struct leases *leases, const struct holding *holding)
{
    const char *folder = holding->assignment->folder;
    const Result *result = holding->result;
    bool keep_all = holding->assignment->lease->keep_logs;
    bool uneventful = result->outcome ? result->outcome->verdict == VERDICT__PASS : result->handed_back;
    if (uneventful && !keep_all && !holding->uploaded) {
        shelf_clear_trial(folder);
        return;
    }
    remove_part(folder, "bundles");
    /* The hundredth core of a failure is of no more use than its first few. */
    if (!keep_all && !holding->uploaded)
        remove_part(folder, "kept");
    shelf_put(leases->shelf, folder, holding->uploaded);
}

static uint64_t longest_wait_ms(Step *const *steps, size_t n_steps)
{
    uint64_t longest = 0;
    for (size_t i = 0; i < n_steps; i++) {
        const Step *step = steps[i];
        const uint64_t waits[] = {
            step->sleep_ms,
            step->pause ? step->pause->duration_ms : 0,
            step->wait_log ? step->wait_log->timeout_ms : 0,
            step->exec ? step->exec->timeout_ms : 0,
            step->workload ? longest_wait_ms(step->workload->during, step->workload->n_during) : 0,
            longest_wait_ms(step->steps, step->n_steps),
            longest_wait_ms(step->one_of, step->n_one_of),
        };
        for (size_t w = 0; w < G_N_ELEMENTS(waits); w++)
            longest = MAX(longest, waits[w]);
    }
    return longest;
}

double leases_silence_limit_s(const Assignment *assignment)
{
    const Lease *lease = assignment->lease;
    const Scenario *scenario = lease->spec ? lease->spec->scenario : NULL;
    uint64_t planned_ms = scenario ? longest_wait_ms(scenario->steps, scenario->n_steps) : lease->budget_ms;
    return (SILENCE_LIMIT_S + (double)planned_ms / 1000) * MAX(assignment->time_scale, 1);
}

static bool is_hung(const struct holding *holding)
{
    return holding->phase == HOLDING_RUNNING && (double)(g_get_monotonic_time() - holding->active_us) >
                                                    leases_silence_limit_s(holding->assignment) * G_USEC_PER_SEC;
}

void leases_tidy(struct leases *leases)
{
    for (guint i = leases->held->len; i-- > 0;) {
        struct holding *holding = leases->held->pdata[i];
        if (is_hung(holding))
            holding_stop(holding, "Squall's own process was silent for hours");
        if (!holding->forgotten || holding->phase != HOLDING_ENDED)
            continue;
        if (holding->assignment->lease->kind == LEASE_KIND__TRIAL)
            shelve(leases, holding);
        remove_part(holding->state_folder, "");
        g_ptr_array_remove_index(leases->held, i);
    }
}
