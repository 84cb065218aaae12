/* Stacks as function names, innermost first. A frame with no name is "??". */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/arena.h"
#include "proto/record.pb-c.h"

/* These set the finding's frames, and add the evidence "stack". They return false if they found no stack. */

/* The crashed thread of a core file. If another process sent the signal, the frames say nothing and stay empty.
 * The files that its frames are in go to `modules`, as paths that the caller frees. */
bool stack_from_core(const char *core, const char *program, Finding *finding, GPtrArray *modules, struct arena *arena);
/* The first trace that a server printed for itself. `maps` is its /proc/PID/maps, and names bare addresses. */
bool stack_from_trace(const char *text, const char *maps, Finding *finding, struct arena *arena);
/* The trace that follows the first line of a sanitizer's or valgrind's report. */
bool stack_from_report(const char *text, Finding *finding, struct arena *arena);

/* Appends the stack of each thread of a descendant to `text`, and sets the frames of `finding`, unless that is NULL, to
 * those of a thread that runs a statement. */
void stack_of_process(pid_t pid, GString *text, Finding *finding, struct arena *arena);
