#include "agent/holding.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/bundle.h"
#include "common/envelope.h"
#include "common/files.h"
#include "common/message.h"

enum {
    BATCH_BYTES = 256 << 10,
    ANSWER_US = 3 * G_USEC_PER_SEC,
    US_PER_BYTE = 10, /* the slowest link that is not taken for a dead one */
};

static struct holding *holding_new(const char *state_folder)
{
    struct arena *arena = arena_new();
    struct holding *holding = ARENA_NEW(arena, struct holding);
    holding->arena = arena;
    holding->state_folder = arena_strdup(arena, state_folder);
    holding->spool = -1;
    holding->active_us = g_get_monotonic_time();
    return holding;
}

static char *path_in(const char *folder, const char *name, struct arena *arena)
{
    return arena_printf(arena, "%s/%s", folder, name);
}

static bool open_spool(struct holding *holding, struct error *err)
{
    const char *path = path_in(holding->state_folder, SLOT_SPOOL, holding->arena);
    holding->spool = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    return holding->spool >= 0 || error_errno(err, "cannot make %s", path);
}

static void end(struct holding *holding, const char *trouble)
{
    Result *result = holding->result = spool_result(holding->spool, holding->arena);
    holding->phase = HOLDING_ENDED;
    holding->more = true;
    if (result->outcome || result->reduction || result->replay || *result->trouble)
        return;
    result->trouble = arena_strdup(holding->arena, trouble ? trouble : "");
    result->handed_back = !trouble && holding->stopped;
}

static void run(struct holding *holding)
{
    struct error err;
    holding->phase = HOLDING_RUNNING;
    if (!slot_start(holding->state_folder, &holding->keeper, &err))
        end(holding, err.message);
}

static bool save(struct holding *holding, struct error *err)
{
    ProtobufCBinaryData bytes = message_pack(holding->arena, holding->assignment);
    const char *path = path_in(holding->state_folder, SLOT_ASSIGNMENT, holding->arena);
    return folder_make(holding->state_folder, 0700, err) && folder_make(holding->assignment->folder, 0777, err) &&
           file_write(path, bytes.data, (ssize_t)bytes.len, 0600, err) && open_spool(holding, err);
}

struct holding *holding_start(const Assignment *assignment, const char *state_folder, bool refused)
{
    struct holding *holding = holding_new(state_folder);
    holding->assignment = message_copy(holding->arena, assignment);
    struct error err;
    if (refused)
        holding_stop(holding, NULL);
    else if (!save(holding, &err))
        end(holding, err.message);
    else if (assignment->lease->kind == LEASE_KIND__TRIAL)
        run(holding);
    return holding;
}

struct holding *holding_recover(const char *state_folder)
{
    struct holding *holding = holding_new(state_folder);
    struct error err;
    holding->assignment = slot_read_assignment(state_folder, holding->arena, &err);
    if (!holding->assignment || !open_spool(holding, &err)) {
        arena_free(holding->arena);
        return NULL;
    }
    end(holding, NULL);
    return holding;
}

void holding_free(struct holding *holding)
{
    if (holding->phase == HOLDING_RUNNING)
        keeper_finish(&holding->keeper, 0);
    if (holding->spool >= 0)
        close(holding->spool);
    g_free(holding->wanted);
    arena_free(holding->arena);
}

void holding_attend(struct holding *holding)
{
    char bells[4096];
    ssize_t count = recv(holding->keeper.lifeline, bells, sizeof bells, MSG_DONTWAIT);
    holding->more = true;
    holding->active_us = g_get_monotonic_time();
    if (count > 0 || (count < 0 && errno == EAGAIN))
        return;
    const char *trouble = slot_trouble(keeper_finish(&holding->keeper, 0), holding->arena);
    end(holding, holding->trouble ? holding->trouble : trouble);
}

void holding_stop(struct holding *holding, const char *trouble)
{
    if (holding->stopped)
        return;
    holding->stopped = true;
    holding->trouble = trouble;
    if (holding->phase == HOLDING_RUNNING)
        shutdown(holding->keeper.lifeline, SHUT_WR);
    else if (holding->phase == HOLDING_FETCHING)
        end(holding, trouble);
}

static void note_sent(struct attempt *attempt, size_t bytes, size_t *room)
{
    *attempt = (struct attempt){true, g_get_monotonic_time() + ANSWER_US + (int64_t)bytes * US_PER_BYTE};
    *room -= MIN(*room, bytes);
}

static void tell_records(struct holding *holding, News *news, size_t *room, struct arena *arena)
{
    holding->sent = holding->acknowledged;
    Batch *batch = spool_batch(holding->spool, &holding->sent, BATCH_BYTES, arena);
    batch->lease = holding->assignment->lease->id;
    holding->more = spool_next(holding->spool, &(struct spool_cursor){holding->sent.offset, 0}, arena) != NULL;
    /* The result can be large too, so it does not join a large batch. */
    bool last = !holding->more && holding->sent.offset - holding->acknowledged.offset <= CHUNK_SIZE;
    batch->result = last ? holding->result : NULL;
    holding->result_sent = batch->result != NULL;
    holding->more |= holding->result && !last;
    holding->batch.open = false;
    if (!batch->n_records && !batch->result)
        return;
    ARENA_PUSH(arena, news, batches, batch);
    note_sent(&holding->batch, batch__get_packed_size(batch), room);
}

static bool stays_inside(const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    return *name && *name != '/' && !g_strv_contains((const char *const *)parts, "..");
}

static Chunk *upload(struct holding *holding, struct arena *arena)
{
    const Assignment *assignment = holding->assignment;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, holding->wanted, -1);
    const char *archive = path_in(holding->state_folder, digest, arena);
    enum bundle_part part = assignment->lease->kind == LEASE_KIND__TRIAL ? BUNDLE_WHOLE : BUNDLE_REDUCTION;
    struct error err;
    bool packed = (stays_inside(holding->wanted) || error_set(&err, "its name leads out of the trial's folder")) &&
                  (access(archive, F_OK) == 0 ||
                   bundle_pack(path_in(assignment->folder, holding->wanted, arena), part, archive, &err));
    Chunk *chunk = chunk_read(archive, holding->wanted_offset, arena);
    chunk->lease = assignment->lease->id;
    chunk->name = holding->wanted;
    if (!packed)
        chunk->trouble = arena_strdup(arena, err.message);
    chunk->left_behind = path_in(assignment->folder, "kept", arena);
    if (!tree_size(chunk->left_behind))
        chunk->left_behind = "";
    holding->uploaded = true;
    return chunk;
}

static Chunk *download_request(const struct holding *holding, struct arena *arena)
{
    Chunk *request = MESSAGE_NEW(arena, chunk);
    request->lease = holding->assignment->lease->id;
    request->offset = chunk_offset(path_in(holding->assignment->folder, SLOT_DOWNLOAD, arena));
    return request;
}

static bool has_transfer(const struct holding *holding)
{
    return holding->wanted || holding->phase == HOLDING_FETCHING;
}

static int64_t records_due(const struct holding *holding, int64_t gather_us)
{
    if (holding->complete || (!holding->more && !holding->batch.open))
        return INT64_MAX;
    return holding->batch.open ? holding->batch.due_us : holding->result ? 0 : gather_us;
}

int64_t holding_tell(struct holding *holding, int64_t gather_us, News *news, size_t *room, struct arena *arena)
{
    int64_t now = g_get_monotonic_time();
    if (*room && now >= records_due(holding, gather_us))
        tell_records(holding, news, room, arena);
    Chunk **place = holding->wanted ? &news->upload : &news->download;
    if (*room && has_transfer(holding) && now >= holding->transfer.due_us && !*place) {
        *place = holding->wanted ? upload(holding, arena) : download_request(holding, arena);
        note_sent(&holding->transfer, CHUNK_SIZE, room);
    }
    return MIN(records_due(holding, gather_us), has_transfer(holding) ? holding->transfer.due_us : INT64_MAX);
}

static void want(struct holding *holding, const Chunk *wanted)
{
    if (wanted && g_strcmp0(holding->wanted, wanted->name) == 0 && holding->wanted_offset == wanted->offset)
        return;
    g_free(holding->wanted);
    holding->wanted = wanted ? g_strdup(wanted->name) : NULL;
    holding->wanted_offset = wanted ? wanted->offset : 0;
    holding->transfer = (struct attempt){0};
}

void holding_acknowledged(struct holding *holding, const Ack *ack)
{
    if (ack->stop || ack->forget)
        holding_stop(holding, NULL);
    holding->forgotten |= ack->forget;
    holding->complete = ack->complete || holding->forgotten;
    if (holding->phase != HOLDING_FETCHING)
        want(holding, ack->wanted);
    if (holding->complete)
        return;
    /* The coordinator has lost its last commits to a power cut, or has these from before our own restart. */
    bool elsewhere = ack->received < holding->acknowledged.entries || ack->received > holding->sent.entries;
    spool_seek(holding->spool, &holding->acknowledged, ack->received);
    holding->more |= elsewhere;
    if (elsewhere || (holding->batch.open && !holding->result_sent && ack->received == holding->sent.entries))
        holding->batch.open = false;
}

void holding_downloaded(struct holding *holding, const Chunk *chunk)
{
    if (holding->phase != HOLDING_FETCHING)
        return;
    g_autofree char *path = g_build_filename(holding->assignment->folder, SLOT_DOWNLOAD, NULL);
    struct error err;
    bool whole = false;
    if (chunk->offset == chunk_offset(path))
        holding->transfer = (struct attempt){0};
    if (*chunk->trouble || !chunk_append(path, chunk, &whole, &err))
        end(holding, *chunk->trouble ? chunk->trouble : err.message);
    if (whole) {
        chmod(path, 0644); /* for the task's user, whatever our umask */
        run(holding);
    }
}

void holding_resend(struct holding *holding)
{
    holding->batch.due_us = holding->transfer.due_us = 0;
}
