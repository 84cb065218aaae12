/* What the modules with watched tables share. */
#pragma once

#include "agent/workload/module.h"

extern const struct module verifier_module, ledger_module, counter_module, list_module, churn_module, sealed_module,
    spatial_module, exchange_module;

/* An array and its length. */
#define LIST_OF(array) array, G_N_ELEMENTS(array)

/* What the flavors spell differently. Formats take their arguments by position. */
struct spelling {
    const char *series;         /* first, step, count: the rows of `s`, with the column `k` */
    const char *insert_missing; /* table, columns, rows */
    const char *upsert;         /* table, columns, rows, assignments */
    const char *proposed;       /* a column of the row that an upsert proposed */
    const char *duplicate_key;  /* the error's code */
};

const struct spelling *spelling_of(const struct plan *plan);
bool on_postgres(const struct plan *plan, uint32_t since);
/* MySQL itself, and not MariaDB. */
bool on_mysql(const struct plan *plan, uint32_t since);
bool server_can(const struct plan *plan, const char *capability);
/* A table option. NULL if the server has no keys. */
const char *encryption_clause(const struct plan *plan, bool encrypted);
/* The first worker that writes flat out. It alone does what two must not do at once. */
bool is_first_writer(const struct plan *plan);

/* Marks `operation` as one on `table`. */
Watched *watch_table(struct plan *plan, Operation *operation, const char *table);
Effect *add_effect(struct plan *plan, Watched *watched, Effect__Kind kind);
/* Opens a transaction, and tells the checks its level. */
void begin_claiming(struct plan *plan, enum isolation isolation);
/* Mostly COMMIT. Says whether it was. */
bool end_transaction(struct plan *plan);
void drop_watched(struct plan *plan, const char *table);
/* Creates `table` with this list of columns and keys, and with `n_partitions` by its key `k` unless that is 0.
 * Returns the operation that makes the table itself. */
Operation *create_table(struct plan *plan, const char *table, const char *columns, const char *options,
                        unsigned n_partitions);
/* `list`, which may be NULL, with `item` after a comma. */
const char *joined(struct plan *plan, const char *list, const char *item);
