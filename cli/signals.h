/* Signals as events. */
#pragma once

/* Blocks SIGINT, SIGTERM, SIGUSR1 and, unless it is ignored, SIGHUP, and returns a signalfd for them. Ignores SIGPIPE.
 * Call it before any thread starts. */
int signals_open(void);
/* The next signal's number, or 0 if none is waiting. */
int signals_next(int signals);
