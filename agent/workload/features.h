/* The generator's features. Each epoch leaves some out at random, so that no bug spoils them all. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "common/random.h"
#include "proto/workload.pb-c.h"

/* Constant, name, the percentage of epochs that have it, meaning. */
#define FEATURES(X)                                                                                                    \
    X(NUMERIC, "numeric", 60, "exact decimal columns and arithmetic")                                                  \
    X(FLOAT, "float", 35, "floating-point columns")                                                                    \
    X(BOOLEAN, "boolean", 80, "boolean columns")                                                                       \
    X(TEXT, "text", 70, "text columns and functions")                                                                  \
    X(COLLATIONS, "collations", 40, "text with other collations, character sets or padding")                           \
    X(BINARY, "binary", 25, "binary strings")                                                                          \
    X(TEMPORAL, "temporal", 40, "dates and times")                                                                     \
    X(JSON, "json", 30, "JSON columns and functions")                                                                  \
    X(ARRAYS, "arrays", 55, "arrays")                                                                                  \
    X(UNSIGNED, "unsigned", 50, "unsigned integers")                                                                   \
    X(LARGE_VALUES, "large_values", 30, "values that are stored out of line")                                          \
    X(EDGE_VALUES, "edge_values", 65, "the extremes of each type, and non-ASCII text")                                 \
    X(TINY_TABLES, "tiny_tables", 45, "no shared table of more than 12 rows, but for a big one")                       \
    X(BIG_TABLES, "big_tables", 6, "a table of 5,000 to 200,000 rows")                                                 \
    X(COMPOSITE_KEYS, "composite_keys", 60, "primary keys of two columns")                                             \
    X(DESCENDING_KEYS, "descending_keys", 60, "descending primary keys and indexes")                                   \
    X(KEYLESS_TABLES, "keyless_tables", 75, "tables with no primary key")                                              \
    X(UNIQUE_KEYS, "unique_keys", 60, "unique keys beside the primary one")                                            \
    X(CHECK_CONSTRAINTS, "check_constraints", 50, "CHECK constraints")                                                 \
    X(FOREIGN_KEYS, "foreign_keys", 40, "foreign keys, with every action")                                             \
    X(IDENTITY, "identity", 50, "identity and auto-increment columns")                                                 \
    X(GENERATED_COLUMNS, "generated_columns", 55, "stored and virtual generated columns")                              \
    X(PARTITIONS, "partitions", 55, "range, list and hash partitions, and their DDL")                                  \
    X(UNLOGGED_TABLES, "unlogged_tables", 40, "unlogged tables")                                                       \
    X(TEMPORARY_TABLES, "temporary_tables", 50, "temporary tables")                                                    \
    X(PRIVATE_TABLES, "private_tables", 85, "tables that one worker creates, renames and drops")                       \
    X(VOLATILE_TABLES, "volatile_tables", 50, "tables that any worker may drop, rename and recreate")                  \
    X(VIEWS, "views", 50, "views")                                                                                     \
    X(TRIGGERS, "triggers", 50, "row triggers")                                                                        \
    X(INDEXES, "indexes", 90, "secondary indexes")                                                                     \
    X(INDEX_TYPES, "index_types", 50,                                                                                  \
      "hash, BRIN, GIN, SP-GiST, spatial, full-text, multi-valued and invisible indexes")                              \
    X(PARTIAL_INDEXES, "partial_indexes", 50, "partial, covering and prefix indexes")                                  \
    X(EXPRESSION_INDEXES, "expression_indexes", 50, "indexes on expressions")                                          \
    X(CONCURRENT_INDEX, "concurrent_index", 70, "index builds that let writers go on")                                 \
    X(STORAGE_OPTIONS, "storage_options", 50, "storage parameters and row formats")                                    \
    X(TABLESPACES, "tablespaces", 20, "general and undo tablespaces")                                                  \
    X(ENCRYPTION, "encryption", 90, "encrypted tables and key rotation, where a keyring is set up")                    \
    X(STATISTICS, "statistics", 80, "ANALYZE, histograms and extended statistics")                                     \
    X(TABLE_REWRITES, "table_rewrites", 70, "VACUUM FULL, CLUSTER, OPTIMIZE and ALTERs that copy the table")           \
    X(TRUNCATE, "truncate", 60, "TRUNCATE")                                                                            \
    X(JOINS, "joins", 97, "joins")                                                                                     \
    X(JOIN_ORDER, "join_order", 40, "joins in a forced order")                                                         \
    X(USING, "using", 50, "joins with USING")                                                                          \
    X(OUTER_JOINS, "outer_joins", 85, "LEFT and RIGHT joins")                                                          \
    X(FULL_JOINS, "full_joins", 65, "FULL joins")                                                                      \
    X(DERIVED_TABLES, "derived_tables", 85, "subqueries in FROM")                                                      \
    X(LATERAL, "lateral", 75, "LATERAL")                                                                               \
    X(SAMPLES, "samples", 20, "TABLESAMPLE")                                                                           \
    X(VALUES_LISTS, "values_lists", 50, "lists of constant rows in FROM")                                              \
    X(SET_FUNCTIONS, "set_functions", 60, "functions that return rows")                                                \
    X(IN_SUBQUERIES, "in_subqueries", 80, "IN, NOT IN, ANY and ALL with a subquery")                                   \
    X(EXISTS, "exists", 80, "EXISTS and NOT EXISTS")                                                                   \
    X(SCALAR_SUBQUERIES, "scalar_subqueries", 80, "subqueries as values")                                              \
    X(CONDITIONALS, "conditionals", 88, "CASE, COALESCE, NULLIF, GREATEST and LEAST")                                  \
    X(TRUTH_TESTS, "truth_tests", 95, "IS [NOT] TRUE, FALSE and UNKNOWN around a condition")                           \
    X(OWN_FUNCTIONS, "own_functions", 35, "functions written in SQL and PL/pgSQL")                                     \
    X(ROW_COMPARISONS, "row_comparisons", 40, "comparisons of several values at once")                                 \
    X(AGGREGATES, "aggregates", 88, "aggregates, GROUP BY and HAVING")                                                 \
    X(ROLLUP, "rollup", 65, "ROLLUP, CUBE and grouping sets")                                                          \
    X(DISTINCT, "distinct", 80, "DISTINCT")                                                                            \
    X(WINDOWS, "windows", 75, "window functions")                                                                      \
    X(SET_OPERATIONS, "set_operations", 75, "UNION, INTERSECT and EXCEPT")                                             \
    X(CTE, "cte", 50, "WITH, also recursive and writable")                                                             \
    X(LIMIT, "limit", 80, "ORDER BY, LIMIT and OFFSET")                                                                \
    X(HINTS, "hints", 85, "index and optimizer hints")                                                                 \
    X(EXPLAIN, "explain", 70, "EXPLAIN")                                                                               \
    X(ROW_LOCKS, "row_locks", 70, "FOR UPDATE and FOR SHARE")                                                          \
    X(CURSORS, "cursors", 60, "cursors and HANDLER")                                                                   \
    X(PREPARED, "prepared", 70, "prepared statements")                                                                 \
    X(UPSERT, "upsert", 85, "ON CONFLICT, ON DUPLICATE KEY and REPLACE")                                               \
    X(MERGE, "merge", 75, "MERGE")                                                                                     \
    X(COPY, "copy", 70, "COPY")                                                                                        \
    X(RETURNING, "returning", 60, "RETURNING")                                                                         \
    X(DML_JOINS, "dml_joins", 70, "UPDATE and DELETE with joins")                                                      \
    X(ROW_ASSIGNMENTS, "row_assignments", 10, "several columns set from one subquery")                                 \
    X(KEY_UPDATES, "key_updates", 70, "updates that change a key or move a row between partitions")                    \
    X(SAVEPOINTS, "savepoints", 70, "savepoints")                                                                      \
    X(TWO_PHASE, "two_phase", 50, "two-phase commit")                                                                  \
    X(HELD_TRANSACTIONS, "held_transactions", 50, "transactions that stay open for a while")                           \
    X(TRANSACTIONAL_DDL, "transactional_ddl", 60, "DDL inside transactions")                                           \
    X(LEDGER, "ledger", 100, "tables whose contents a worker knows")                                                   \
    X(LEDGER_DDL, "ledger_ddl", 85, "DDL on the ledger's tables")                                                      \
    X(COUNTERS, "counters", 100, "hot counters that must add up")                                                      \
    X(UNION_SOURCES, "union_sources", 3, "on PostgreSQL, increments whose amounts come from a UNION ALL")              \
    X(LISTS, "lists", 100, "list-append histories for the isolation check")                                            \
    X(SNAPSHOTS, "snapshots", 100, "snapshots that must read the same twice")

enum feature {
    FEATURE_NONE, /* always on */
#define FEATURE_CONSTANT(constant, name, percent, meaning) FEATURE_##constant,
    FEATURES(FEATURE_CONSTANT)
#undef FEATURE_CONSTANT
        FEATURE_COUNT
};

struct feature_info {
    const char *name;
    unsigned percent;
    const char *meaning;
};

extern const struct feature_info feature_infos[FEATURE_COUNT];

/* Refuses an unknown name, and names the nearest known one. */
bool features_validate(char *const *names, size_t n_names, struct error *err);
/* Draws an epoch's features. `shape` may be NULL; its `without` wins over its `focus`. */
void features_draw(bool on[FEATURE_COUNT], uint64_t seed, uint32_t epoch, const Shape *shape);
