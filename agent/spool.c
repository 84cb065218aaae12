#include "agent/spool.h"

#include <unistd.h>

#include "common/message.h"

enum { BATCH_RECORD_LIMIT = 2000 };

/* An entry follows its length, as a little-endian uint32_t. */
bool spool_append(int spool, const SpoolEntry *entry, struct error *err)
{
    size_t size = spool_entry__get_packed_size(entry);
    if (size > SPOOL_ENTRY_LIMIT)
        return error_set(err, "a record of %zu bytes is past the limit of %d", size, SPOOL_ENTRY_LIMIT);
    uint32_t length = GUINT32_TO_LE((uint32_t)size);
    g_autofree uint8_t *frame = g_malloc(sizeof length + size);
    memcpy(frame, &length, sizeof length);
    size = sizeof length + spool_entry__pack(entry, frame + sizeof length);
    errno = ENOSPC; /* what a short write means */
    return write(spool, frame, size) == (ssize_t)size || error_errno(err, "cannot write the spool");
}

/* Negative if there is no entry at the cursor. */
static ssize_t entry_length(int spool, const struct spool_cursor *cursor)
{
    uint32_t length = 0;
    bool read = pread(spool, &length, sizeof length, (off_t)cursor->offset) == sizeof length;
    return read && GUINT32_FROM_LE(length) <= SPOOL_ENTRY_LIMIT ? (ssize_t)GUINT32_FROM_LE(length) : -1;
}

static void step(struct spool_cursor *cursor, ssize_t length)
{
    cursor->offset += sizeof(uint32_t) + (uint64_t)length;
    cursor->entries++;
}

SpoolEntry *spool_next(int spool, struct spool_cursor *cursor, struct arena *arena)
{
    ssize_t length = entry_length(spool, cursor);
    if (length < 0)
        return NULL;
    g_autofree uint8_t *bytes = g_malloc((size_t)length + 1);
    if (pread(spool, bytes, (size_t)length, (off_t)(cursor->offset + sizeof(uint32_t))) != length)
        return NULL;
    SpoolEntry *entry = message_unpack(arena, &spool_entry__descriptor, bytes, (size_t)length);
    if (entry)
        step(cursor, length);
    return entry;
}

void spool_seek(int spool, struct spool_cursor *cursor, uint64_t entries)
{
    if (entries < cursor->entries)
        *cursor = (struct spool_cursor){0};
    for (ssize_t length; cursor->entries < entries && (length = entry_length(spool, cursor)) >= 0;)
        step(cursor, length);
}

/* The result brings the details. Sent every few seconds, they would be most of a fleet's traffic. */
static Stats *total_of(const Stats *stats, struct arena *arena)
{
    Stats *total = MESSAGE_NEW(arena, stats);
    ARENA_PUSH(arena, total, actions, MESSAGE_NEW(arena, action_stats));
    for (size_t i = 0; i < stats->n_actions; i++)
        total->actions[0]->total += stats->actions[i]->total;
    return total;
}

Batch *spool_batch(int spool, struct spool_cursor *cursor, size_t bytes, struct arena *arena)
{
    Batch *batch = MESSAGE_NEW(arena, batch);
    batch->first = cursor->entries;
    uint64_t end = cursor->offset + bytes;
    for (SpoolEntry *entry;
         cursor->offset < end && batch->n_records < BATCH_RECORD_LIMIT && (entry = spool_next(spool, cursor, arena));) {
        Record *record = entry->record ? entry->record : MESSAGE_NEW(arena, record);
        record->roll = NULL;
        record->outcome = NULL;
        record->stats = record->stats ? total_of(record->stats, arena) : NULL;
        ARENA_PUSH(arena, batch, records, record);
    }
    return batch;
}

Result *spool_result(int spool, struct arena *arena)
{
    Result *result = MESSAGE_NEW(arena, result);
    g_autoptr(Arena) scratch = arena_new();
    struct spool_cursor cursor = {0}, before = cursor, last_stats = {.offset = INT64_MAX / 2};
    for (const SpoolEntry *entry; (entry = spool_next(spool, &cursor, scratch)); before = cursor) {
        const Record *record = entry->record;
        if (entry->result)
            return message_copy(arena, entry->result);
        if (record && record->roll)
            ARENA_PUSH(arena, result, rolls, message_copy(arena, record->roll));
        if (record && record->outcome)
            result->outcome = message_copy(arena, record->outcome);
        if (record && record->stats)
            last_stats = before;
        arena_reset(scratch);
    }
    const SpoolEntry *entry = spool_next(spool, &last_stats, arena);
    result->stats = entry ? entry->record->stats : NULL;
    return result;
}
