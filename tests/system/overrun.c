/* A PostgreSQL function that reads past a block of memory, which only a tool notices. */
#include "postgres.h"

#include "fmgr.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(overrun);
Datum overrun(PG_FUNCTION_ARGS)
{
    char *volatile block = calloc(1, 4);
    int32 byte = (unsigned char)block[PG_GETARG_INT32(0)];
    free(block);
    PG_RETURN_INT32(byte);
}
