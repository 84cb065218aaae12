/* Copies a store's write-ahead log into its database on a thread of its own, so that leases do not wait for the disk.
 */
#pragma once

#include <sqlite3.h>

/* `writer` is left to finish the job now and then, since only a writer can start the log afresh. */
struct checkpointer *checkpointer_start(sqlite3 *writer);
void checkpointer_stop(struct checkpointer *checkpointer);
