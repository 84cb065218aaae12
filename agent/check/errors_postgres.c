/* PostgreSQL's errors, by SQLSTATE. */
#include "agent/check/errors.h"

const struct error_rule postgres_error_rules[] = {
    {.code = "40*", ERROR_CONFLICT, "a deadlock, a serialization failure or a conflict with recovery"},
    {.code = "55P03", ERROR_CONFLICT, "NOWAIT or lock_timeout"},
    {.code = "72000", ERROR_CONFLICT, "old_snapshot_threshold"},
    {.code = "57014", ERROR_CANCELLED, "a cancel or statement_timeout"},

    /* Faults of the server's own that it reports under everyday codes. */
    {.code = "55000", ERROR_INTERNAL, "a statement reached a row that it cannot see", .function = "heap_update"},
    {.code = "55000", ERROR_INTERNAL, "a statement reached a row that it cannot see", .function = "heap_delete"},
    {.code = "42*", ERROR_INTERNAL, "a plan does not fit its rows", .function = "CheckVarSlotCompatibility"},
    {.code = "42804", ERROR_INTERNAL, "a plan does not fit its table", .function = "ExecCheckPlanOutput"},
    {.code = "42804", ERROR_INTERNAL, "a plan does not fit its table", .function = "ExecBuildUpdateProjection"},
    {.code = "42804", ERROR_INTERNAL, "a partition does not fit its parent", .function = "build_attrmap_by_name"},
    {.code = "25000", ERROR_UNEXPECTED, "the server chose a parallel plan itself", .cause = "parallel operation"},
    {.code = "27000", ERROR_UNEXPECTED, "no generated trigger writes rows"},
    {.code = "54001", ERROR_UNEXPECTED, "no generated statement nests that deep"},

    {.code = "21*", ERROR_ORDINARY, "more rows than a scalar subquery, an upsert or a MERGE can take"},
    {.code = "22*", ERROR_ORDINARY, "an overflow, a division by zero or another bad value"},
    {.code = "23*", ERROR_ORDINARY, "a constraint holds"},
    {.code = "25*", ERROR_ORDINARY, "a read-only or failed transaction"},
    {.code = "2BP01", ERROR_ORDINARY, "another worker's object depends on this one"},
    {.code = "42P01", ERROR_ORDINARY, "another worker dropped or renamed the table"},
    {.code = "42P07", ERROR_ORDINARY, "another worker made the table first"},
    {.code = "42704", ERROR_ORDINARY, "another worker dropped the object"},
    {.code = "42710", ERROR_ORDINARY, "another worker made the object first"},
    {.code = "53400", ERROR_ORDINARY, "a limit that a setting gives"},
    {.code = "54*", ERROR_ORDINARY, "a row, an index entry or a statement is too large"},
    {.code = "55*", ERROR_ORDINARY, "the object is in use, or not in the state that the statement needs"},

    {.code = "42*", ERROR_INVALID, "a syntax, name or type error"},

    {.code = "53200", ERROR_ORDINARY, "max_locks_per_transaction", .function = "LockAcquireExtended"},
    {.code = "53200", ERROR_ORDINARY, "max_locks_per_transaction", .function = "FastPathTransferRelationLocks"},
    {.code = "53200", ERROR_ORDINARY, "max_locks_per_transaction", .function = "FastPathGetRelationLockEntry"},
    {.code = "53200", ERROR_ORDINARY, "max_pred_locks_per_transaction", .function = "CreatePredicateLock"},
    {.code = "53200", ERROR_ORDINARY, "too many serializable conflicts", .function = "SetRWConflict"},
    {.code = "53200", ERROR_ORDINARY, "too many serializable conflicts", .function = "SetPossibleUnsafeConflict"},
    {.code = "53200", ERROR_ORDINARY, "max_prepared_transactions", .function = "MarkAsPreparing"},
    {.code = "53200", ERROR_HOST, "out of memory"},
    {.code = "53100", ERROR_HOST, "the disk is full"},
    {.code = "53000", ERROR_UNEXPECTED, "no setting leaves too few buffers for a statement"},

    {.code = "0A000", ERROR_ORDINARY, "DDL changed the result's type", .function = "RevalidateCachedQuery"},
    {.code = "0A000", ERROR_ORDINARY, "a standby has no serializable level", .function = "check_XactIsoLevel"},
    {.code = "0A000", ERROR_ORDINARY, "a standby has no serializable level", .function = "check_transaction_isolation"},
    {.code = "0A000",
     ERROR_ORDINARY,
     "a standby has no serializable level",
     .function = "GetSerializableTransactionSnapshot"},
    {.code = "0A000", ERROR_ORDINARY, "a standby cannot read an unlogged table", .function = "get_relation_info"},
    {.code = "0A000", ERROR_ORDINARY, "another worker's foreign key", .function = "heap_truncate_check_FKs"},
    {.code = "0A000", ERROR_UNEXPECTED, "the statement uses only what this version supports"},

    {.code = "08P01", ERROR_UNEXPECTED, "the client library keeps to the protocol"},
    {.code = "58*", ERROR_INTERNAL, "a file of the server's own is missing or unreadable"},
    {.code = "XX001", ERROR_CORRUPTION, "damaged data"},
    {.code = "XX002", ERROR_CORRUPTION, "a damaged index"},
    {.code = "XX*", ERROR_INTERNAL, "the server reached a state that it takes for impossible"},
    {0},
};
