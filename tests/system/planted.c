/* A PostgreSQL extension with bugs for the tests to find. -DFIXED leaves out the crash in planted_cache. */
#include "postgres.h"

#include <unistd.h>

#include "fmgr.h"
#include "nodes/makefuncs.h"
#include "optimizer/planner.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

enum { CACHE_OFF, CACHE_SMALL, CACHE_LARGE };

static const struct config_enum_entry cache_sizes[] = {
    {"off", CACHE_OFF, false}, {"small", CACHE_SMALL, false}, {"large", CACHE_LARGE, false}, {NULL, 0, false}};

static int cache_size;
static bool pooled, eager, hasty;
static int *volatile nowhere;

/* The setting in force is all that it needs. */
PG_FUNCTION_INFO_V1(planted_cache);
Datum planted_cache(FunctionCallInfo fcinfo pg_attribute_unused())
{
#ifndef FIXED
    if (cache_size == CACHE_LARGE)
        *nowhere = 1;
#endif
    PG_RETURN_INT32(cache_size);
}

/* It needs a startup setting and a session's. */
PG_FUNCTION_INFO_V1(planted_pool);
Datum planted_pool(FunctionCallInfo fcinfo pg_attribute_unused())
{
    if (pooled && eager)
        elog(ERROR, "pool entry %d is not pinned", getpid());
    PG_RETURN_INT32(0);
}

PG_FUNCTION_INFO_V1(planted_read);
Datum planted_read(FunctionCallInfo fcinfo pg_attribute_unused())
{
    PG_RETURN_INT32(*nowhere);
}

PG_FUNCTION_INFO_V1(planted_write);
Datum planted_write(FunctionCallInfo fcinfo pg_attribute_unused())
{
    PG_RETURN_INT32(*nowhere = 1);
}

PG_FUNCTION_INFO_V1(planted_abort);
Datum planted_abort(FunctionCallInfo fcinfo pg_attribute_unused())
{
    abort();
}

/* A planner's bug: DISTINCT keeps one row. */
static PlannedStmt *plan_hastily(Query *query, const char *text, int options, ParamListInfo parameters)
{
    if (hasty && query->distinctClause && !query->limitCount)
        query->limitCount = (Node *)makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(1), false, true);
    return standard_planner(query, text, options, parameters);
}

PGDLLEXPORT void _PG_init(void); /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void _PG_init(void)
{
    DefineCustomEnumVariable("planted.cache", "", NULL, &cache_size, CACHE_OFF, cache_sizes, PGC_USERSET, 0, NULL, NULL,
                             NULL);
    DefineCustomBoolVariable("planted.pooled", "", NULL, &pooled, false, PGC_POSTMASTER, 0, NULL, NULL, NULL);
    DefineCustomBoolVariable("planted.eager", "", NULL, &eager, false, PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomBoolVariable("planted.hasty", "", NULL, &hasty, false, PGC_USERSET, 0, NULL, NULL, NULL);
    planner_hook = plan_hastily;
}
