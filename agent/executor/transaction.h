/* What a worker must remember of its open transaction: enough to open it again after a conflict, and to know which
 * objects exist in it. */
#pragma once

#include "agent/executor/owned.h"

struct member {
    Operation *operation;
    int32_t index; /* in its action */
};

struct transaction {
    GArray *members;          /* its framing, savepoints and DDL, less what was rolled back */
    const Operation *begin;   /* NULL while none is open */
    const Operation *prepare; /* it is prepared, and awaits its second phase */
    bool watched;
};

void transaction_init(struct transaction *transaction);
void transaction_clear(struct transaction *transaction);
/* It has ended without a commit. */
void transaction_forget(struct transaction *transaction);

/* Takes note of a statement that succeeded, and tells `owned` what has committed. */
void transaction_note(struct transaction *transaction, struct member member, const struct phrases *phrases,
                      struct owned *owned);
bool transaction_sees(const struct transaction *transaction, struct owned *owned, const char *name);
bool transaction_has_ddl(const struct transaction *transaction);
