/* Actions that write rows. Each may also stand inside a transaction. */
#pragma once

#include "agent/workload/actions/target.h"

bool write_insert(struct plan *plan);
bool write_bulk_insert(struct plan *plan);
bool write_copy(struct plan *plan);
bool write_upsert(struct plan *plan);
bool write_replace(struct plan *plan);
bool write_update(struct plan *plan);
bool write_update_join(struct plan *plan);
bool write_update_key(struct plan *plan);
bool write_delete(struct plan *plan);
bool write_delete_join(struct plan *plan);
bool write_cte(struct plan *plan);
bool write_merge(struct plan *plan);

/* Appends an insert, an update or a delete. */
void write_any(struct plan *plan, const struct table *table);

/* These stand outside transactions. */
bool compare_write(struct plan *plan);
bool compare_merge(struct plan *plan);
bool compare_after_delete(struct plan *plan);
