/* What has happened to the nodes, and which losses the settings in force then explain. Any thread may call these. The
 * texts live as long as the set. */
#pragma once

#include "agent/check/watch_state.h"

/* What may make one commit get lost. */
struct hazard {
    const char *on_crash;    /* the setting by which it was acknowledged before it was written, or NULL */
    const char *on_failover; /* the one by which it did not wait for a synchronous replica, or NULL */
    const struct node *node;
};

struct excuses *excuses_new(void);
void excuses_free(struct excuses *excuses);

void excuses_note_toggle(struct watch_session *session, const Operation *operation);
/* For the commit that `session` has just made. */
struct hazard excuses_hazard(struct watch_session *session);
/* Why such a commit, which was still there at `since`, may be missing from `node` now. NULL if nothing explains it. */
const char *excuses_for_loss(struct watch *watch, const struct hazard *hazard, uint64_t since, const struct node *node);
