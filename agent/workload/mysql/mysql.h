/* What the files of MySQL's and MariaDB's dialect share. */
#pragma once

#include "agent/workload/schema/table.h"

/* Each fills in its share of the dialect. */
void mysql_add_types(struct dialect *dialect, const ServerInfo *server);
void mysql_add_functions(struct dialect *dialect);
void mysql_add_tables(struct dialect *dialect);
void mysql_add_partitions(struct dialect *dialect);
void mysql_add_maintenance(struct dialect *dialect);

/* Appends a statement that commits the open transaction, as DDL and maintenance do. */
Operation *mysql_ddl(struct plan *plan, const struct sql *tree);
/* An index as CREATE TABLE and ALTER TABLE ... ADD take it. */
struct sql *mysql_index_definition(struct plan *plan, const struct table *table, const struct index *index);
/* The PARTITION BY clause of a partitioned table. */
struct sql *mysql_partitioning(struct plan *plan, const struct table *table);
/* "LOCAL ", to keep an OPTIMIZE out of the binary log, or "". */
const char *mysql_optimize_scope(struct plan *plan);
void mysql_renew_undo_tablespace(struct plan *plan);

/* The connection's collation, under which equal texts are identical. */
#define MYSQL_COLLATION "utf8mb4_0900_bin"
#define MARIADB_COLLATION "utf8mb4_nopad_bin"
