/* Event lines: KIND key=value key="quoted value". */
#pragma once

#include "common/arena.h"
#include "proto/record.pb-c.h"

/* The fields are pairs of a name and a value, and end with NULL. The event points at the strings, and copies none. */
Event *event_new(struct arena *arena, const char *kind, ...) G_GNUC_NULL_TERMINATED;
void event_add(struct arena *arena, Event *event, const char *name, const char *value);

/* Appends the event as exactly one line, whatever it holds. */
void event_print(GString *out, const Event *event);
/* Appends ` name=value`. */
void event_print_field(GString *out, const char *name, const char *value);
