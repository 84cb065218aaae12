/* Splits SQL as people write it into the statements that Squall sends. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/server.pb-c.h"

struct sql_statements {
    char **items;
    size_t n_items;
};

/* Appends each statement of `text`, without comments or its final semicolon, and on one line but for quoted text
 * and, with no flavor, the end of a line that has a #. It knows dollar quotes, routine bodies and the mysql client's
 * DELIMITER. An error starts with the line's number. */
bool sql_split(const char *text, Flavor flavor, struct sql_statements *statements, struct arena *arena,
               struct error *err);
/* The same for a file in UTF-8, or UTF-16 with a byte order mark. An error starts with its name. */
bool sql_split_file(const char *path, Flavor flavor, struct sql_statements *statements, struct arena *arena,
                    struct error *err);
