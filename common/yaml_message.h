/* Reads YAML files into messages, guided by their descriptors.
 *
 *   - Keys are field names. Keys and enum values match in any letter case, with "-" or "_".
 *   - An integer field `x_ms` is written `x: TIME`.
 *   - A scalar or a list stands for a message's first field, and a single item for a list of one.
 *   - A list of messages whose first field is `name` may be a map from names. A scalar value fills the second field.
 *   - Booleans are true/false, on/off or yes/no. A key with no value gives an empty message, or leaves the default.
 *   - Anchors, aliases and "<<" merges work.
 *
 * Every error starts with the file's name and the line. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/arena.h"
#include "common/error.h"

enum {
    YAML_MAX_BYTES = 16 << 20,
    YAML_MAX_DEPTH = 64,
    YAML_MAX_VALUES = 1000000, /* with every alias expanded */
};

/* Remembers where each message and string came from, for errors that are found later. */
struct origins;
typedef struct origins Origins; /* for g_autoptr(Origins) */

struct origins *origins_new(void);
void origins_free(struct origins *origins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Origins, origins_free)
/* Puts "file:line: " before the message, if its subject (see `error_about`) was read with `origins`. Otherwise it puts
 * `fallback` there, unless that is NULL. Returns false. */
bool origins_locate(const struct origins *origins, const char *fallback, struct error *err);

/* A new message of `type` in `arena`, or NULL. `name` is what errors call the text. `origins` may be NULL. */
void *yaml_message_parse(struct arena *arena, const ProtobufCMessageDescriptor *type, const char *name,
                         const char *text, struct origins *origins, struct error *err);
void *yaml_message_load(struct arena *arena, const ProtobufCMessageDescriptor *type, const char *path,
                        struct origins *origins, struct error *err);

/* The bytes of a file or a pipe, up to YAML_MAX_BYTES. The caller frees them. */
GString *typed_file_read(const char *path, struct error *err);
