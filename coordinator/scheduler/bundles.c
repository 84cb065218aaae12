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

static bool accept_bundle(struct scheduler *scheduler, const struct lease *lease, const struct upload *upload,
                          const Chunk *last, struct error *err)
{
    const TrialPlace *place = lease->place;
    g_autofree char *folder = triage_bundle_folder(scheduler->triage, upload->finding);
    if (!bundle_unpack(transfer_file(scheduler, lease, upload->finding), folder, err))
        return false;
    STORE_RUN(scheduler->store, "UPDATE sweeps SET bundle_bytes = bundle_bytes + ? WHERE id = ?",
              SQL_INT(last->offset + last->data.len), SQL_INT(place->sweep));
    if (lease->kind != LEASE_KIND__TRIAL)
        return true;
    g_autofree char *path = tame_text(last->left_behind, NOTE_LIMIT);
    triage_add_bundle(scheduler->triage, upload->finding,
                      *path ? arena_printf(scheduler->scratch, "%s:%s", place->agent, path) : "");
    if (upload->is_new)
        job_queue_task(scheduler, place->sweep, place->trial, upload->finding, place->install, LEASE_KIND__TRIAL);
    return true;
}

void bundle_receive(struct scheduler *scheduler, struct lease *lease, const Chunk *chunk)
{
    struct upload upload = next_upload(scheduler, lease);
    if (!upload.finding || !g_str_equal(upload.name, chunk->name))
        return;
    struct error err;
    const char *file = transfer_file(scheduler, lease, upload.finding);
    bool accepted = false;
    if (*chunk->trouble || chunk->offset > BUNDLE_PACKED_LIMIT) {
        error_set(&err, "%s", *chunk->trouble ? chunk->trouble : "it is too large");
    } else {
        bool whole = false;
        if (!folder_make(transfer_folder(scheduler, lease), 0777, &err) || !chunk_append(file, chunk, &whole, &err))
            store_fail(scheduler->store, &err);
        if (!whole)
            return;
        accepted = accept_bundle(scheduler, lease, &upload, chunk, &err);
    }
    if (!accepted) {
        g_autofree char *why = tame_text(err.message, NOTE_LIMIT);
        fprintf(stderr, "squall: a bundle of trial %" PRIu64 " is lost: %s\n", lease->place->trial, why);
        STORE_RUN(scheduler->store, "UPDATE leases SET result = NULL WHERE id = ?", SQL_INT(lease->id));
    }
    STORE_RUN(scheduler->store, "DELETE FROM uploads WHERE lease = ? AND name = ?", SQL_INT(lease->id),
              SQL_TEXT(upload.name));
    lease->uploads--;
    unlink(file);
    rmdir(transfer_folder(scheduler, lease));
}

Chunk *bundle_send(struct scheduler *scheduler, const struct lease *lease, uint64_t offset)
{
    const char *path = transfer_file(scheduler, lease, 0);
    g_autofree char *folder = triage_bundle_folder(scheduler->triage, lease->job->finding);
    struct error err;
    bool packed = access(path, F_OK) == 0 || (folder_make(transfer_folder(scheduler, lease), 0777, &err) &&
                                              bundle_pack(folder, BUNDLE_WHOLE, path, &err));
    Chunk *chunk = chunk_read(path, offset, scheduler->scratch);
    chunk->lease = lease->id;
    if (!packed)
        chunk->trouble = arena_strdup(scheduler->scratch, err.message);
    return chunk;
}
