#include "agent/reduce/reduce.h"

#include "agent/reduce/draft.h"
#include "agent/reduce/judge.h"
#include "agent/reduce/passes.h"
#include "agent/reduce/repro.h"
#include "agent/reduce/tree.h"
#include "agent/trial/trial.h"
#include "common/bundle.h"
#include "common/files.h"
#include "common/message.h"
#include "common/signature.h"
#include "common/words.h"

Case *replay_load(const char *folder, bool original, struct arena *arena, struct error *err)
{
    const char *name = !original && bundle_is_reduced(folder) ? BUNDLE_REDUCED_CASE : BUNDLE_CASE;
    Case *recorded = bundle_read_case(folder, name, arena, err);
    if (recorded && !draft_prepare(recorded, arena)) {
        error_set(err, "%s/%s is damaged: an operation is incomplete", folder, name);
        return NULL;
    }
    return recorded;
}

bool replay_fits(const Case *recorded, const struct install *install, struct error *err)
{
    return recorded->server->flavor == install->server->flavor ||
           error_set(err, "the bundle is from a %s server, and %s is a %s one",
                     ENUM_WORD(flavor, recorded->server->flavor), install->name,
                     ENUM_WORD(flavor, install->server->flavor));
}

static void add_other(Replay *replay, const Finding *finding, struct arena *arena)
{
    for (size_t i = 0; i < replay->n_others; i++)
        if (signature_same_failure(replay->others[i], finding))
            return;
    ARENA_PUSH(arena, replay, others, message_copy(arena, finding));
}

/* A build that lacks what the case uses says nothing about the failure. */
static void note_refusal(Replay *replay, const Case *played, const Take *take, struct arena *arena)
{
    for (size_t i = 0; i < MIN(take->n_operations, played->n_operations) && !*replay->refusal; i++) {
        const Operation *operation = played->operations[i];
        const char *result = take->operations[i]->result;
        struct statements list = tree_statements(operation, arena);
        if (list.n_items > 0 && !operation_failed(operation) && *result && !g_str_equal(result, "ok"))
            replay->refusal = arena_printf(arena, "%.80s ended in %s", list.items[0]->sql, result);
    }
}

static void count_take(Replay *replay, const Case *played, const Take *take, struct arena *arena)
{
    const Finding *same = judge_take(played, take);
    bool others = false;
    for (size_t i = 0; i < take->n_findings; i++) {
        const Finding *finding = take->findings[i];
        if (!*finding->excuse && !(same && signature_same_failure(same, finding))) {
            add_other(replay, finding, arena);
            others = true;
        }
    }
    if (!same && played->finding->reduced && draft_connections(played) == 1 && !draft_has_steps(played))
        note_refusal(replay, played, take, arena);
    replay->runs += same || others || !*take->error;
    replay->shown += same != NULL;
    replay->different += !same && others;
}

Replay *replay_case(const Case *recorded, const struct trial_host *host, unsigned times, bool until_shown,
                    struct arena *arena, struct error *err)
{
    if (!replay_fits(recorded, host->install, err))
        return NULL;
    Replay *replay = MESSAGE_NEW(arena, replay);
    struct player *player = stage_new(host);
    Case played = *recorded;
    for (unsigned run = 0; run < times && (run == 0 || replay->runs > 0) && !(until_shown && replay->shown); run++) {
        g_autoptr(Arena) scratch = arena_new();
        Take *take = player->play(player, &played, (struct terms){true, G_MAXINT64, G_MAXINT64}, scratch);
        count_take(replay, &played, take, arena);
        error_set(err, "cannot replay the bundle: %s", take->error);
        /* Nobody has found out yet whether this failure wants its statements in order or in a race. */
        if (!recorded->finding->reduced && !replay->shown)
            played.racing = !played.racing;
    }
    player->free(player);
    return replay->runs > 0 ? replay : NULL;
}

Replay *replay_bundle(const char *folder, const struct trial_host *host, unsigned times, bool original,
                      struct arena *arena, struct error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    const Case *recorded = replay_load(folder, original, scratch, err);
    return recorded ? replay_case(recorded, host, times, true, arena, err) : NULL;
}

struct output {
    const char *folder;
    const ServerInfo *server;
    struct arena *arena;
    Reduction *reduction;
    struct error *err;
    bool saved;
};

static void save(const struct search *search, void *data)
{
    struct output *output = data;
    g_autoptr(Arena) scratch = arena_new();
    Case reduced = *search->confirmed;
    reduced.server = (ServerInfo *)output->server;
    Reduction *reduction = repro_describe(&reduced, scratch);
    reduced.finding = reduction->finding;
    output->reduction = message_copy(output->arena, reduction);
    output->saved =
        bundle_write_reduced(output->folder, &reduced, output->err) &&
        file_write(arena_printf(scratch, "%s/" BUNDLE_REPRO, output->folder), reduction->repro, -1, 0644, output->err);
}

Reduction *reduce_case(const Case *recorded, const char *folder, const struct trial_host *host, uint64_t budget_ms,
                       struct arena *arena, struct error *err)
{
    if (!replay_fits(recorded, host->install, err))
        return NULL;
    int64_t began = g_get_monotonic_time();
    struct player *player = stage_new(host);
    struct search search;
    search_init(&search, recorded, player, budget_ms);
    struct output output = {folder, host->install->server, arena, MESSAGE_NEW(arena, reduction), err, true};
    bool finished = shrink(&search, save, &output);
    Reduction *reduction = output.reduction;
    reduction->finished = finished;
    for (size_t i = 0; finished && i < search.near.n_neighbors; i++)
        ARENA_PUSH(arena, reduction, neighbors, message_copy(arena, search.near.neighbors[i]));
    reduction->replay = MESSAGE_NEW(arena, replay);
    reduction->replay->runs = search.runs;
    reduction->replay->shown = search.shown;
    bool ok = output.saved && (search.confirmed || search.played || search_over(&search) ||
                               error_set(err, "cannot replay the bundle: %s", search.trouble.message));
    search_clear(&search);
    player->free(player);
    reduction->spent_ms = (uint64_t)(g_get_monotonic_time() - began) / 1000;
    return ok ? reduction : NULL;
}

Reduction *reduce_bundle(const char *folder, const struct trial_host *host, uint64_t budget_ms, struct arena *arena,
                         struct error *err)
{
    int64_t began = g_get_monotonic_time();
    g_autoptr(Arena) scratch = arena_new();
    const Case *recorded = replay_load(folder, false, scratch, err);
    uint64_t spent_ms = (uint64_t)(g_get_monotonic_time() - began) / 1000;
    return recorded ? reduce_case(recorded, folder, host, budget_ms - MIN(spent_ms, budget_ms), arena, err) : NULL;
}
