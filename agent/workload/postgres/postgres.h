/* The parts of PostgreSQL's dialect. Each fills its share of `dialect`. */
#pragma once

#include "agent/workload/query/query.h"

void postgres_add_types(struct dialect *dialect);
void postgres_add_functions(struct dialect *dialect);
void postgres_add_tables(struct dialect *dialect);
void postgres_add_partitions(struct dialect *dialect);
void postgres_add_indexes(struct dialect *dialect);
void postgres_add_maintenance(struct dialect *dialect);

bool postgres_since(const struct plan *plan, uint32_t major);
bool postgres_can(const struct plan *plan, const char *capability);
/* The reducer may cut out `clause`, which uses `feature`. */
struct sql *postgres_clause(struct sql *clause, enum feature feature);
/* Statements, joined by semicolons, as one that happens whole or not at all. */
struct sql *postgres_block(struct plan *plan, struct sql *statements);
/* Whether a statement on `table` may say CONCURRENTLY here. */
bool postgres_may_run_concurrently(const struct plan *plan, const struct table *table);

/* With options drawn at random. */
struct sql *postgres_vacuum(struct plan *plan, struct sql *target);
/* The access method and storage parameters of a table that holds rows. */
struct sql *postgres_storage(struct plan *plan);
void postgres_create_partitions(struct plan *plan, const struct table *table);
/* The extensions that indexes may use. */
void postgres_create_extensions(struct plan *plan);
void postgres_create_functions(struct plan *plan);
