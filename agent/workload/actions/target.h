/* The pieces that statements which write a table have in common. */
#pragma once

#include "agent/workload/query/query.h"

struct ids {
    uint32_t first, count;
};

/* One statement's view of the table that it writes, whose columns go by the table's name. */
struct target {
    struct plan *plan;
    const struct table *table;
    struct sql *name;
    struct query query;
    struct scope scope;
};

/* A table to write that `accept` takes, or NULL. `accept` may be NULL. */
const struct table *target_pick(struct plan *plan, bool (*accept)(const struct table *));
struct target target_new(struct plan *plan, const struct table *table);

/* Up to `most` consecutive ids, which are often the hot ones. */
struct ids ids_draw(struct plan *plan, const struct table *table, uint32_t most);
struct sql *ids_condition(struct plan *plan, const char *column, struct ids ids);
/* Whether the row's id is among `ids`. */
struct sql *target_among(struct target *target, struct ids ids);
/* A condition that up to `most` rows meet. */
struct sql *target_condition(struct target *target, uint32_t most);

/* Whether an update of the column leaves the row's keys and partition alone. */
bool column_is_assignable(const struct column *column);
bool table_is_assignable(const struct table *table);
/* A value for the column, from what the target's scope holds. */
struct sql *target_value(struct target *target, const struct column *column);

enum assigning { ASSIGN_PLAIN, ASSIGN_JOINED, ASSIGN_PROPOSED };

/* What follows SET. The table is assignable. */
struct sql *target_assignments(struct target *target, enum assigning assigning);
/* Now and then " RETURNING ...", else NULL. */
struct sql *target_returning(struct target *target);
/* The same, for the statements where fewer servers have it. */
struct sql *target_update_returning(struct target *target);
