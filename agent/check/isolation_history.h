/* Finds anomalies in a history of transactions that read lists and append unique elements to them. A list shows the
 * order of its own writes, which gives the dependencies of Adya's definitions. It knows nothing of servers. Any part
 * of a correct history is correct too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/arena.h"

/* What a transaction is promised. Each includes those before it. */
enum promise {
    PROMISE_ORDERED_WRITES,
    PROMISE_COMMITTED_READS,
    PROMISE_SNAPSHOT,     /* towards others that have at least this */
    PROMISE_SERIALIZABLE, /* likewise */
};

enum fate { FATE_COMMITTED, FATE_ABORTED, FATE_UNKNOWN };

struct access {
    const char *key;
    bool appends;
    bool undone;        /* by a rollback to a savepoint */
    uint64_t element;   /* appended */
    uint64_t *elements; /* read */
    size_t n_elements;
    const char *sql;
};

struct list_transaction {
    const char *name;
    enum promise promise;
    enum fate fate;
    bool last; /* it read after all the others had ended, and is listed last */
    struct access *accesses;
    size_t n_accesses;
};

struct anomaly {
    const char *code; /* such as G-single */
    const char *meaning;
    const char *story; /* the dependencies, and each transaction's statements */
};

/* The plainest anomaly, with the shortest cycle if it is one. NULL if there is none. */
const struct anomaly *find_anomaly(const struct list_transaction *transactions, size_t count, struct arena *arena);
