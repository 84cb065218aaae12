/* A bundle: a folder with all that is needed to understand and replay a failure. docs/bundles.md lists its files. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/case.pb-c.h"

/* Goes up when an older Squall could no longer replay a case. */
enum { BUNDLE_FORMAT = 1 };

#define BUNDLE_CASE "case.pb.zst"
#define BUNDLE_REDUCED_CASE "reduced.pb.zst"
#define BUNDLE_REPRO "repro.sql"
#define BUNDLE_LOGS "logs"

enum {
    BUNDLE_CASE_LIMIT = 256 << 20,  /* bytes of a case, uncompressed */
    BUNDLE_LOG_LIMIT = 1 << 20,     /* bytes kept of each log, from its end */
    BUNDLE_LOGS_LIMIT = 16 << 20,   /* the same, for all logs together */
    BUNDLE_PACKED_LIMIT = 64 << 20, /* bytes of a packed bundle */
    BUNDLE_SIZE_LIMIT = 128 << 20,  /* bytes of all files in a bundle */
    BUNDLE_FILE_LIMIT = 1024,
};

/* Makes `folder`, and its parents. `head` needs its spec, server and finding; the format and Squall's version are
 * filled in here. `operations` is a file with a packed Case that has nothing but operations, which follow the head's.
 * `logs` is a folder, whose files' ends are kept. Either may be NULL. */
bool bundle_write(const char *folder, const Case *head, const char *operations, const char *logs, struct error *err);
/* Replaces BUNDLE_REDUCED_CASE, whole or not at all. */
bool bundle_write_reduced(const char *folder, const Case *reduced, struct error *err);

/* Reads BUNDLE_CASE or BUNDLE_REDUCED_CASE. Refuses a damaged case, or one of a newer format. */
Case *bundle_read_case(const char *folder, const char *name, struct arena *arena, struct error *err);
bool bundle_is_reduced(const char *folder);

enum bundle_part { BUNDLE_WHOLE, BUNDLE_REDUCTION /* only what reduction adds */ };

/* Writes a .tar.zst file for the wire. */
bool bundle_pack(const char *folder, enum bundle_part part, const char *archive, struct error *err);
/* Adds an untrusted archive's files to `folder`, which is made if need be. Refuses links, odd names and anything past
 * the limits above, and then leaves `folder` as it was. */
bool bundle_unpack(const char *archive, const char *folder, struct error *err);
