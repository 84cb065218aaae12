/* How a family of tables and actions plugs into the generator. */
#pragma once

#include "agent/workload/features.h"
#include "agent/workload/workload.h"
#include "common/random.h"

/* A mix weighs whole groups, and an action's weight counts within its group. */
enum action_group {
    GROUP_READ,
    GROUP_COMPARE,
    GROUP_WRITE,
    GROUP_TRANSACTION,
    GROUP_DDL,
    GROUP_MAINTENANCE,
    GROUP_LEDGER,
    GROUP_ISOLATION,
    GROUP_TOGGLE,
    GROUP_USER,
    GROUP_COUNT
};

/* What a module is handed whenever it writes operations. */
struct plan {
    const struct workload *workload;
    const ServerInfo *server;
    const struct dialect *dialect;
    const Shape *shape;
    uint32_t epoch;
    const bool *features; /* see `plan_has` */
    size_t worker;        /* an index into `workload->workers`; 0 outside a worker's action */
    struct rng *rng;      /* the only source of choices */
    struct arena *arena;  /* for the operations */
    struct arena *keep;   /* for state that lasts the epoch: the worker's own, within its actions */
    void *state;          /* what the module's `begin` returned. A worker changes only its own share of it */
    const char *action;
    struct script script;

    bool running; /* the workers are */
    bool in_transaction;
    uint32_t parts, aliases; /* how many were handed out */
    char **needs;            /* for the next operation */
    size_t n_needs;
};

struct action_kind {
    const char *name;
    enum action_group group;
    uint32_t weight; /* in the default mix, whose weights add up to about 7,000 */
    bool read_only;  /* may run on a replica */
    /* Writes the action, or returns false, having written nothing, if it does not apply now. */
    bool (*write)(struct plan *plan);
    bool server_wide; /* every session pays for it, so it is rarer among many */
};

/* Any function may be NULL. A module takes part in an epoch only if a worker has a weight for one of its actions,
 * or if it has no actions. */
struct module {
    const char *name;
    const struct action_kind *actions;
    size_t n_actions;
    void *(*begin)(struct plan *plan);
    void (*schema)(struct plan *plan);
    void (*load)(struct plan *plan);
    void (*verify)(struct plan *plan);
    void (*teardown)(struct plan *plan);
    void (*end)(void *state);
};

/* The modules whose tables a check keeps a model of. Ends with NULL. */
extern const struct module *const watched_modules[];

/* Many workers on a few tables would mostly wait for each other's DDL, and each would have to load every table's
 * definition again. So they work in teams. */
size_t workload_teams(const struct workload *workload);

static inline bool plan_has(const struct plan *plan, enum feature feature)
{
    return plan->features[feature];
}

/* Whether the epoch has `feature`, and then true `percent` times in 100. */
bool plan_uses(struct plan *plan, enum feature feature, unsigned percent);

/* The next operation is skipped unless the owned object `name` exists. */
void plan_need(struct plan *plan, const char *name);
void plan_makes(struct plan *plan, Operation *operation, const char *name);
void plan_drops(struct plan *plan, Operation *operation, const char *name);
void plan_allows(struct plan *plan, Operation *operation, const char *error_code);

/* Appends an empty operation. */
Operation *plan_operation(struct plan *plan);
/* Appends a statement that has no parts. */
Operation *plan_sql(struct plan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);

enum isolation { READ_UNCOMMITTED, READ_COMMITTED, REPEATABLE_READ, SERIALIZABLE, SESSION_ISOLATION };

/* Opens a transaction, and returns the operation that does. */
Operation *plan_begin(struct plan *plan, enum isolation isolation);
/* Appends COMMIT or ROLLBACK, or SAVEPOINT, ROLLBACK_TO or RELEASE with `label`. */
Operation *plan_control(struct plan *plan, Control control, const char *label);
/* Says what a statement does to its transaction. Does not copy `label`. */
void plan_labelled(Operation *operation, Control control, const char *label);
