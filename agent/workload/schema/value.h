/* Literals. A type's ordinary values are numbered, and small numbers are drawn most, so that conditions and joins
 * find matches. */
#pragma once

#include "agent/workload/schema/table.h"

/* The plain text of the value with this number. It holds no single quote, backslash or bar. */
const char *value_text(struct plan *plan, enum type type, uint32_t number);
/* For the types that can bound a range, values ascend with their numbers up to 9. */
struct sql *value_numbered(struct plan *plan, enum type type, uint32_t number);
struct sql *value_null(struct plan *plan, enum type type);
/* Any literal of `type`, now and then NULL. */
struct sql *value_any(struct plan *plan, enum type type);
/* One that the column may well hold, to compare it with. */
struct sql *value_near(struct plan *plan, const struct column *column);
/* One to store in a data or foreign-key column. */
struct sql *value_for(struct plan *plan, const struct column *column);
/* The same, as a function of the integer `id`. */
struct sql *value_from(struct plan *plan, const struct column *column, struct sql *id);
/* `expression`, brought into the column's range. */
struct sql *value_fitted(struct plan *plan, const struct column *column, struct sql *expression);
