/* The bytes of a message on the wire. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/fleet.pb-c.h"

/* Goes up with any change to proto/ that an older peer would misread. */
enum { PROTOCOL_VERSION = 1 };

enum {
    ENVELOPE_LIMIT = 16 << 20,    /* bytes */
    ENVELOPE_DEPTH_LIMIT = 100,   /* messages within messages */
    ENVELOPE_PART_LIMIT = 500000, /* fields in all */
    CHUNK_SIZE = 1 << 20,
};

/* The folder, below its lease's, of the bundle that a task works on. */
#define TASK_BUNDLE "bundle"

/* Fills in the versions but for the generator's. */
GBytes *envelope_pack(Envelope *envelope);
/* NULL for bytes that are malformed or past a limit. Of another protocol's envelope, only the versions and the refusal
 * are read. */
Envelope *envelope_unpack(const void *bytes, size_t length, struct arena *arena, struct error *err);

/* The piece of the file that starts at `offset`. */
Chunk *chunk_read(const char *path, uint64_t offset, struct arena *arena);
/* Adds a chunk to the file at `path` if it comes next. `*whole` tells whether the file is then complete. */
bool chunk_append(const char *path, const Chunk *chunk, bool *whole, struct error *err);
/* Where the next chunk of the file at `path` starts. */
uint64_t chunk_offset(const char *path);
