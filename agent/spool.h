/* A lease's spool: a file that its process appends entries to while the agent reads them. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/slot.pb-c.h"

/* An entry past this many bytes could not travel. */
enum { SPOOL_ENTRY_LIMIT = 8 << 20 };

bool spool_append(int spool, const SpoolEntry *entry, struct error *err);

struct spool_cursor {
    uint64_t offset;
    uint64_t entries; /* before it */
};

/* Moves the cursor over the next entry. NULL at the end, and at an entry that is not whole. */
SpoolEntry *spool_next(int spool, struct spool_cursor *cursor, struct arena *arena);
/* Moves the cursor to just after the first `entries`, or to the end. */
void spool_seek(int spool, struct spool_cursor *cursor, uint64_t entries);

/* The records from the cursor on, up to about `bytes`, without what only the result needs. */
Batch *spool_batch(int spool, struct spool_cursor *cursor, size_t bytes, struct arena *arena);
/* What the whole spool says. */
Result *spool_result(int spool, struct arena *arena);
