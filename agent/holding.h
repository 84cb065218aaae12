/* A lease in an agent's hands: its process, its spool and its transfers. All that must outlive the agent is in the
 * lease's state folder, which stays until the coordinator says to forget it. */
#pragma once

#include "agent/slot.h"
#include "agent/spool.h"

/* Something that was sent, and is sent again if no answer comes. */
struct attempt {
    bool open;
    int64_t due_us;
};

struct holding {
    enum { HOLDING_FETCHING /* a task's bundle */, HOLDING_RUNNING, HOLDING_ENDED } phase;
    struct arena *arena;
    const Assignment *assignment;
    const char *state_folder;
    int spool;
    struct keeper keeper;
    int64_t active_us; /* when its process last wrote */
    bool stopped;
    const char *trouble;
    Result *result; /* once it has ended */
    bool forgotten; /* by the coordinator */

    struct spool_cursor acknowledged, sent;
    bool more; /* the spool may hold records past `sent` */
    bool result_sent, complete;
    struct attempt batch, transfer;
    char *wanted; /* the bundle to upload, or NULL */
    uint64_t wanted_offset;
    bool uploaded;
};

/* Starts it, unless it is `refused` and so handed back. What goes wrong becomes its result. */
struct holding *holding_start(const Assignment *assignment, const char *state_folder, bool refused);
/* One that an earlier agent left. NULL if there is none in that folder. */
struct holding *holding_recover(const char *state_folder);
/* Ends its processes, and leaves its folders. */
void holding_free(struct holding *holding);

/* Call it when its lifeline is readable. */
void holding_attend(struct holding *holding);
/* Has its processes end. Unless it has a result by then, it gets `trouble` or, with NULL, is handed back. */
void holding_stop(struct holding *holding, const char *trouble);

/* Adds what is due to `news`, and takes its size from `room`. Records wait until `gather_us`, unless the lease has
 * ended. Returns when more may be due. */
int64_t holding_tell(struct holding *holding, int64_t gather_us, News *news, size_t *room, struct arena *arena);
void holding_acknowledged(struct holding *holding, const Ack *ack);
void holding_downloaded(struct holding *holding, const Chunk *chunk);
/* Takes what is on its way for lost. */
void holding_resend(struct holding *holding);
