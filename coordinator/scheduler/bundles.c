/* Bundles on their way from and to agents. A transfer's file is named by numbers of ours, never by the agent. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/bundle.h"
#include "common/files.h"
#include "coordinator/scheduler/state.h"

enum { NAME_LIMIT = 256, NOTE_LIMIT = 1024 };
/* Packed bytes that one sweep's agents may send. */
static const uint64_t SWEEP_QUOTA = 4ULL << 30;

static char *transfer_folder(const struct scheduler *scheduler, const struct lease *lease)
{
    return arena_printf(scheduler->scratch, "%s/transfers/%" PRIu64, scheduler->options.dir, lease->id);
}

/* Finding 0 is the bundle that goes out. */
static char *transfer_file(const struct scheduler *scheduler, const struct lease *lease, uint64_t finding)
{
    return arena_printf(scheduler->scratch, "%s/%" PRIu64, transfer_folder(scheduler, lease), finding);
}

void bundle_tidy(struct scheduler *scheduler, const struct lease *lease)
{
    struct error err;
    if (lease->kind != LEASE_KIND__TRIAL || lease->findings || lease->uploads)
        tree_remove(transfer_folder(scheduler, lease), &err);
}

void bundle_want(struct scheduler *scheduler, struct lease *lease, const char *name, uint64_t finding, bool is_new)
{
    struct store *store = scheduler->store;
    uint64_t used = STORE_RUN(store, "SELECT bundle_bytes FROM sweeps WHERE id = ?", SQL_INT(lease->place->sweep));
    if (strlen(name) > NAME_LIMIT || (used > SWEEP_QUOTA && lease->kind == LEASE_KIND__TRIAL))
        return;
    lease->uploads += (uint32_t)STORE_RUN(store, "INSERT OR IGNORE INTO uploads VALUES (?, ?, ?, ?) RETURNING 1",
                                          SQL_INT(lease->id), SQL_TEXT(name), SQL_INT(finding), SQL_INT(is_new));
}

struct upload {
    char *name;
    uint64_t finding;
    bool is_new;
};

static struct upload next_upload(struct scheduler *scheduler, const struct lease *lease)
{
    struct upload upload = {.name = ""};
    sqlite3_stmt *row = STORE_QUERY(
        scheduler->store, "SELECT name, finding, is_new FROM uploads WHERE lease = ? ORDER BY finding LIMIT 1",
        SQL_INT(lease->id));
    while (store_row(scheduler->store, row))
        upload = (struct upload){arena_strdup(scheduler->scratch, column_text(row, 0)), column_int(row, 1),
                                 column_int(row, 2)};
    return upload;
}

Chunk *bundle_wanted(struct scheduler *scheduler, const struct lease *lease)
{
    struct upload upload = next_upload(scheduler, lease);
    Chunk *wanted = MESSAGE_NEW(scheduler->scratch, chunk);
    wanted->name = upload.name;
    wanted->offset = chunk_offset(transfer_file(scheduler, lease, upload.finding));
    return wanted;
}

/* A bundle to pack or unpack. A large one takes too long for the scheduler's own thread. */
struct chore {
    struct arena *arena;
    uint64_t lease;
    const char *archive, *folder;
    struct upload upload; /* finding 0: the bundle goes out */
    const char *left_behind;
    bool done;
    struct error error;
};

static void chore_free(void *chore)
{
    arena_free(((struct chore *)chore)->arena);
}

static void chore_run(void *argument, void *finished)
{
    struct chore *chore = argument;
    chore->done = chore->upload.finding ? bundle_unpack(chore->archive, chore->folder, &chore->error)
                                        : bundle_pack(chore->folder, BUNDLE_WHOLE, chore->archive, &chore->error);
    g_async_queue_push(finished, chore);
}

static void chore_start(struct scheduler *scheduler, struct lease *lease, struct upload upload, const char *left_behind)
{
    struct arena *arena = arena_new();
    g_autofree char *note = tame_text(left_behind, NOTE_LIMIT);
    g_autofree char *folder =
        triage_bundle_folder(scheduler->triage, upload.finding ? upload.finding : lease->job->finding);
    lease->chore = ARENA_NEW(arena, struct chore);
    *lease->chore = (struct chore){
        .arena = arena,
        .lease = lease->id,
        .archive = arena_strdup(arena, transfer_file(scheduler, lease, upload.finding)),
        .folder = arena_strdup(arena, folder),
        .upload = {arena_strdup(arena, upload.name), upload.finding, upload.is_new},
        .left_behind = *note ? arena_printf(arena, "%s:%s", lease->place->agent, note) : "",
    };
    if (scheduler->options.one_thread)
        chore_run(lease->chore, scheduler->finished_chores);
    else
        g_thread_pool_push(scheduler->chores, lease->chore, NULL);
}

static void accept_bundle(struct scheduler *scheduler, const struct lease *lease, const struct chore *chore)
{
    const TrialPlace *place = lease->place;
    STORE_RUN(scheduler->store, "UPDATE sweeps SET bundle_bytes = bundle_bytes + ? WHERE id = ?",
              SQL_INT(chunk_offset(chore->archive)), SQL_INT(place->sweep));
    if (lease->kind != LEASE_KIND__TRIAL)
        return;
    triage_add_bundle(scheduler->triage, chore->upload.finding, chore->left_behind);
    if (chore->upload.is_new)
        job_queue_task(scheduler, place->sweep, place->trial, chore->upload.finding, place->install, LEASE_KIND__TRIAL);
}

/* `trouble` is NULL if the bundle has arrived. */
static void end_upload(struct scheduler *scheduler, struct lease *lease, const struct upload *upload,
                       const char *trouble)
{
    if (trouble) {
        g_autofree char *why = tame_text(trouble, NOTE_LIMIT);
        fprintf(stderr, "squall: a bundle of trial %" PRIu64 " is lost: %s\n", lease->place->trial, why);
        STORE_RUN(scheduler->store, "UPDATE leases SET result = NULL WHERE id = ?", SQL_INT(lease->id));
    }
    STORE_RUN(scheduler->store, "DELETE FROM uploads WHERE lease = ? AND name = ?", SQL_INT(lease->id),
              SQL_TEXT(upload->name));
    lease->uploads--;
    unlink(transfer_file(scheduler, lease, upload->finding));
    rmdir(transfer_folder(scheduler, lease));
}

void bundle_receive(struct scheduler *scheduler, struct lease *lease, const Chunk *chunk)
{
    struct upload upload = next_upload(scheduler, lease);
    if (lease->chore || !upload.finding || !g_str_equal(upload.name, chunk->name))
        return;
    struct error err;
    bool whole = false;
    if (*chunk->trouble || chunk->offset > BUNDLE_PACKED_LIMIT)
        end_upload(scheduler, lease, &upload, *chunk->trouble ? chunk->trouble : "it is too large");
    else if (!folder_make(transfer_folder(scheduler, lease), 0777, &err) ||
             !chunk_append(transfer_file(scheduler, lease, upload.finding), chunk, &whole, &err))
        store_fail(scheduler->store, &err);
    if (whole)
        chore_start(scheduler, lease, upload, chunk->left_behind);
}

static Chunk *outgoing_chunk(struct scheduler *scheduler, const struct lease *lease)
{
    Chunk *chunk = chunk_read(transfer_file(scheduler, lease, 0), lease->download_offset, scheduler->scratch);
    chunk->lease = lease->id;
    return chunk;
}

Chunk *bundle_send(struct scheduler *scheduler, struct lease *lease, uint64_t offset)
{
    lease->download_offset = offset;
    if (lease->packed)
        return outgoing_chunk(scheduler, lease);
    struct error err;
    if (!folder_make(transfer_folder(scheduler, lease), 0777, &err))
        store_fail(scheduler->store, &err);
    else if (!lease->chore)
        chore_start(scheduler, lease, (struct upload){.name = ""}, "");
    return NULL;
}

static void chore_end(struct scheduler *scheduler, struct lease *lease, struct chore *chore)
{
    const struct member *agent = lease->agent;
    Orders orders = ORDERS__INIT;
    lease->chore = NULL;
    if (chore->upload.finding) {
        if (chore->done)
            accept_bundle(scheduler, lease, chore);
        end_upload(scheduler, lease, &chore->upload, chore->done ? NULL : chore->error.message);
        ARENA_PUSH(scheduler->scratch, &orders, acks, lease_acknowledge(scheduler, lease->id, lease));
    } else {
        lease->packed = chore->done;
        orders.download = outgoing_chunk(scheduler, lease);
        if (!chore->done)
            orders.download->trouble = chore->error.message;
    }
    member_order(scheduler, agent, &orders);
}

void bundles_open(struct scheduler *scheduler)
{
    scheduler->finished_chores = g_async_queue_new_full(chore_free);
    scheduler->chores = g_thread_pool_new(chore_run, scheduler->finished_chores, 1, FALSE, NULL);
}

void bundles_advance(struct scheduler *scheduler)
{
    for (struct chore *chore; (chore = g_async_queue_try_pop(scheduler->finished_chores)); chore_free(chore)) {
        struct lease *lease = g_hash_table_lookup(scheduler->leases, &chore->lease);
        if (lease && lease->chore == chore)
            chore_end(scheduler, lease, chore);
    }
}

void bundles_close(struct scheduler *scheduler)
{
    g_thread_pool_free(scheduler->chores, FALSE, TRUE);
    g_async_queue_unref(scheduler->finished_chores);
}
