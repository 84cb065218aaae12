/* A PostgreSQL library that gives a transaction which asks for the level ASKED the next weaker one. */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"
#include "tcop/utility.h"

PG_MODULE_MAGIC;

static void weaken(PlannedStmt *statement, const char *sql, bool read_only_tree, ProcessUtilityContext context,
                   ParamListInfo parameters, QueryEnvironment *environment, DestReceiver *receiver,
                   QueryCompletion *completion)
{
    bool opens = !IsTransactionBlock();
    standard_ProcessUtility(statement, sql, read_only_tree, context, parameters, environment, receiver, completion);
    if (opens && XactIsoLevel == ASKED)
        XactIsoLevel--;
}

void _PG_init(void);
void _PG_init(void)
{
    ProcessUtility_hook = weaken;
}
