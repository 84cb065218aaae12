/* Lengths of time, as people type and read them. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* "30" (seconds), "250ms", "1.5s", "10m", "8h", "2d" or "1h30m", up to a year. */
bool duration_parse(const char *text, uint64_t *ms, struct error *err);

/* The two largest units, such as "250ms", "4.2s", "12m30s" or "8h". */
struct duration_text {
    char text[32];
};
struct duration_text duration_format(uint64_t ms);
