/* What the text of a value means. */
#pragma once

#include <stdbool.h>

#include "common/arena.h"
#include "proto/server.pb-c.h"

/* `text` without its SQL quotes, if it has them. */
const char *value_plain(const char *text, struct arena *arena);
bool value_is_default(const char *text);
/* Reads a number, in bytes or milliseconds if it has one of the flavor's suffixes, else times `unit`. ANY_FLAVOR takes
 * the suffixes of both. */
bool value_number(Flavor flavor, const char *text, double unit, double *number);
/* Whether they are the same word in any letter case, the same number or the same truth value. */
bool values_equal(const char *a, const char *b);
