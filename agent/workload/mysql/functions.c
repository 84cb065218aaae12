/* Operators and functions. One whose result is unsigned is cast, or a subtraction from it could overflow. */
#include "agent/workload/mysql/mysql.h"

#define MYSQL_ONLY                                                                                                     \
    {                                                                                                                  \
        .not_mariadb = true                                                                                            \
    }

static const struct function scalars[] = {
    {TYPE_INT, "(~0 + ~1)", {TYPE_INT, TYPE_INT}, SMALL_ARGUMENTS},
    {TYPE_INT, "(~0 - ~1)", {TYPE_INT, TYPE_INT}, SMALL_ARGUMENTS},
    {TYPE_INT, "(~0 * ~1)", {TYPE_INT, TYPE_INT}, SMALL_ARGUMENTS},
    {TYPE_INT, "(~0 DIV NULLIF(~1, 0))", {TYPE_INT, TYPE_INT}, SMALL_ARGUMENTS | SMALL_RESULT},
    {TYPE_INT, "(~0 % 7)", {TYPE_INT}, SMALL_RESULT},
    {TYPE_INT, "(~0 % 2)", {TYPE_INT}, SMALL_RESULT},
    {TYPE_INT, "(- ~0)", {TYPE_INT}, SMALL_ARGUMENTS | SMALL_RESULT},
    {TYPE_INT, "ABS(~0)", {TYPE_INT}, SMALL_ARGUMENTS | SMALL_RESULT},
    {TYPE_INT, "SIGN(~0)", {TYPE_INT}, SMALL_RESULT},
    {TYPE_INT, "CAST(~0 & 5 AS SIGNED)", {TYPE_INT}, SMALL_RESULT},
    {TYPE_INT, "IFNULL(~0, ~1)", {TYPE_INT, TYPE_INT}},
    {TYPE_INT, "IF(~0, ~1, ~2)", {TYPE_BOOL, TYPE_INT, TYPE_INT}},
    {TYPE_INT, "(~0 + 0)", {TYPE_BOOL}, SMALL_RESULT},
    {TYPE_INT, "SIGN(~0)", {TYPE_NUMERIC}, SMALL_RESULT},
    {TYPE_INT, "SIGN(~0)", {TYPE_FLOAT}, SMALL_RESULT},
    {TYPE_INT, "CHAR_LENGTH(~0)", {TYPE_TEXT}, SMALL_RESULT},
    {TYPE_INT, "LOCATE(~0, ~1)", {TYPE_TEXT, TYPE_TEXT}, SMALL_RESULT},
    {TYPE_INT, "STRCMP(~0, ~1)", {TYPE_TEXT, TYPE_TEXT}, SMALL_RESULT},
    {TYPE_INT, "LENGTH(~0)", {TYPE_BINARY}, SMALL_RESULT},
    {TYPE_INT, "CAST(DAYOFMONTH(~0) AS SIGNED)", {TYPE_DATE}, SMALL_RESULT},
    {TYPE_INT, "DATEDIFF(~0, ~1)", {TYPE_DATE, TYPE_DATE}},
    {TYPE_INT, "CAST(HOUR(~0) AS SIGNED)", {TYPE_TIMESTAMP}, SMALL_RESULT},
    {TYPE_INT, "CAST(HOUR(~0) AS SIGNED)", {TYPE_TIME}, SMALL_RESULT},
    {TYPE_INT, "CAST(JSON_EXTRACT(~0, '$.a') AS SIGNED)", {TYPE_JSON}},
    {TYPE_INT, "JSON_LENGTH(~0)", {TYPE_JSON}, SMALL_RESULT},

    {TYPE_BOOL, "(~0 XOR ~1)", {TYPE_BOOL, TYPE_BOOL}},
    {TYPE_BOOL, "ISNULL(~0)", {TYPE_INT}},
    {TYPE_BOOL, "(~0 = ~1)", {TYPE_INT, TYPE_NUMERIC}},
    {TYPE_BOOL, "(~0 < ~1)", {TYPE_DATE, TYPE_TIMESTAMP}},
    {TYPE_BOOL, "(~0 LIKE 'a1%')", {TYPE_TEXT}},
    {TYPE_BOOL, "(~0 NOT LIKE '_2')", {TYPE_TEXT}},
    {TYPE_BOOL, "JSON_CONTAINS(~0, '2', '$.b')", {TYPE_JSON}},

    {TYPE_NUMERIC, "(~0 + ~1)", {TYPE_NUMERIC, TYPE_NUMERIC}},
    {TYPE_NUMERIC, "(~0 - ~1)", {TYPE_NUMERIC, TYPE_NUMERIC}},
    {TYPE_NUMERIC, "(~0 * 1.5)", {TYPE_INT}},
    {TYPE_NUMERIC, "ABS(~0)", {TYPE_NUMERIC}},
    {TYPE_NUMERIC, "ROUND(~0, 1)", {TYPE_NUMERIC}},
    {TYPE_NUMERIC, "CAST(~0 AS DECIMAL(20, 0))", {TYPE_INT}},

    {TYPE_FLOAT, "ABS(~0)", {TYPE_FLOAT}},
    {TYPE_FLOAT, "FLOOR(~0)", {TYPE_FLOAT}},
    {TYPE_FLOAT, "(~0 + 0.5e0)", {TYPE_FLOAT}},
    {TYPE_FLOAT, "CAST(~0 AS DOUBLE)", {TYPE_INT}, SMALL_ARGUMENTS},

    {TYPE_TEXT, "CONCAT(~0, ~1)", {TYPE_TEXT, TYPE_TEXT}},
    {TYPE_TEXT, "CONCAT_WS('a', ~0, ~1)", {TYPE_TEXT, TYPE_TEXT}},
    {TYPE_TEXT, "CONCAT('a', ~0)", {TYPE_INT}},
    {TYPE_TEXT, "LEFT(~0, 2)", {TYPE_TEXT}},
    {TYPE_TEXT, "SUBSTRING(~0, ~1)", {TYPE_TEXT, TYPE_INT}, SMALL_ARGUMENTS},
    {TYPE_TEXT, "LOWER(~0)", {TYPE_TEXT}},
    {TYPE_TEXT, "REVERSE(~0)", {TYPE_TEXT}},
    {TYPE_TEXT, "TRIM(~0)", {TYPE_TEXT}},
    {TYPE_TEXT, "REPLACE(~0, '1', '2')", {TYPE_TEXT}},
    {TYPE_TEXT, "IFNULL(~0, ~1)", {TYPE_TEXT, TYPE_TEXT}},

    {TYPE_BINARY, "CONCAT(~0, ~1)", {TYPE_BINARY, TYPE_BINARY}},
    {TYPE_BINARY, "LEFT(~0, 2)", {TYPE_BINARY}},
    {TYPE_BINARY, "CAST(~0 AS BINARY)", {TYPE_TEXT}},

    {TYPE_DATE, "CAST(~0 + INTERVAL (~1 % 3) DAY AS DATE)", {TYPE_DATE, TYPE_INT}},
    {TYPE_DATE, "LAST_DAY(~0)", {TYPE_DATE}},
    {TYPE_DATE, "DATE(~0)", {TYPE_TIMESTAMP}},
    {TYPE_TIMESTAMP, "CAST(~0 AS DATETIME)", {TYPE_DATE}},
    {TYPE_TIMESTAMP, "CAST(~0 + INTERVAL (~1 % 3) HOUR AS DATETIME)", {TYPE_TIMESTAMP, TYPE_INT}},
    {TYPE_TIME, "CAST(~0 AS TIME)", {TYPE_TIMESTAMP}},

    {TYPE_JSON, "JSON_SET(~0, '$.a', COALESCE(~1 % 100, 0))", {TYPE_JSON, TYPE_INT}},
    {TYPE_JSON, "JSON_REPLACE(~0, '$.b[0]', 2)", {TYPE_JSON}},
    {TYPE_JSON, "JSON_REMOVE(~0, '$.a')", {TYPE_JSON}},
};

#define EXTREMES(type)                                                                                                 \
    {type, "MIN(~0)~1", {type}},                                                                                       \
    {                                                                                                                  \
        type, "MAX(~0)~1",                                                                                             \
        {                                                                                                              \
            type                                                                                                       \
        }                                                                                                              \
    }

static const struct function aggregates[] = {
    {TYPE_INT, "COUNT(*)~1", {TYPE_NONE}, NO_ARGUMENT},
    {TYPE_INT, "COUNT(~0)~1", {TYPE_INT}},
    {TYPE_INT, "COUNT(~0)~1", {TYPE_TEXT}},
    {TYPE_INT, "COUNT(DISTINCT ~0)~1", {TYPE_INT}, NO_WINDOW},
    {TYPE_INT, "COUNT(DISTINCT ~0)~1", {TYPE_TEXT}, NO_WINDOW},
    {TYPE_INT, "CAST(SUM(~0)~1 AS SIGNED)", {TYPE_INT}, SMALL_ARGUMENTS},
    {TYPE_INT, "CAST(SUM(DISTINCT ~0)~1 AS SIGNED)", {TYPE_INT}, SMALL_ARGUMENTS | NO_WINDOW},
    {TYPE_INT, "CAST(BIT_OR(~0 & 255)~1 AS SIGNED)", {TYPE_INT}, SMALL_RESULT},
    {TYPE_INT, "CAST(BIT_XOR(~0 & 255)~1 AS SIGNED)", {TYPE_INT}, SMALL_RESULT},
    {TYPE_NUMERIC, "SUM(~0)~1", {TYPE_NUMERIC}},
    {TYPE_NUMERIC, "SUM(~0)~1", {TYPE_INT}},
    {TYPE_TEXT, "LEFT(GROUP_CONCAT(DISTINCT ~0 ORDER BY ~0)~1, 40)", {TYPE_TEXT}, COLUMN_ARGUMENT | NO_WINDOW},
    EXTREMES(TYPE_INT),
    EXTREMES(TYPE_BOOL),
    EXTREMES(TYPE_NUMERIC),
    EXTREMES(TYPE_FLOAT),
    EXTREMES(TYPE_TEXT),
    EXTREMES(TYPE_BINARY),
    EXTREMES(TYPE_DATE),
    EXTREMES(TYPE_TIMESTAMP),
    EXTREMES(TYPE_TIME),
};

static const struct function windows[] = {
    {TYPE_INT, "CAST(ROW_NUMBER()~1 AS SIGNED)", {TYPE_NONE}, NO_ARGUMENT | TIES_MATTER},
    {TYPE_INT, "CAST(RANK()~1 AS SIGNED)", {TYPE_NONE}, NO_ARGUMENT},
    {TYPE_INT, "CAST(DENSE_RANK()~1 AS SIGNED)", {TYPE_NONE}, NO_ARGUMENT},
    {TYPE_INT, "CAST(NTILE(~0)~1 AS SIGNED)", {TYPE_INT}, COUNT_ARGUMENT | TIES_MATTER},
    {TYPE_NONE, "LAG(~0)~1", {TYPE_NONE}, TIES_MATTER},
    {TYPE_NONE, "LEAD(~0, 2)~1", {TYPE_NONE}, TIES_MATTER},
    {TYPE_NONE, "FIRST_VALUE(~0)~1", {TYPE_NONE}, TIES_MATTER | FRAMED},
    {TYPE_NONE, "LAST_VALUE(~0)~1", {TYPE_NONE}, TIES_MATTER | FRAMED},
    {TYPE_NONE, "NTH_VALUE(~0, 2)~1", {TYPE_NONE}, TIES_MATTER | FRAMED},
};

static const struct function set_functions[] = {
    {TYPE_INT, "JSON_TABLE(JSON_ARRAY(~0 % 100, 1), '$[*]' COLUMNS (n int PATH '$')) AS ~1", {TYPE_INT}, SMALL_RESULT},
    {TYPE_INT, "JSON_TABLE(~0, '$.b[*]' COLUMNS (n int PATH '$')) AS ~1", {TYPE_JSON}, SMALL_RESULT},
};

static const struct function index_conditions[] = {
    {TYPE_BOOL, "(~0 LIKE 'a1%')", {TYPE_TEXT}},
    {TYPE_BOOL, "((~0 % 7) = 1)", {TYPE_INT}},
    {TYPE_BOOL, "(CAST(JSON_EXTRACT(~0, '$.a') AS SIGNED) < 2)", {TYPE_JSON}},
    {TYPE_BOOL, "(2 MEMBER OF (JSON_EXTRACT(~0, '$.b')))", {TYPE_JSON}, .gate = MYSQL_ONLY},
    {TYPE_BOOL, "JSON_OVERLAPS(JSON_EXTRACT(~0, '$.b'), '[0, 2]')", {TYPE_JSON}},
    {TYPE_BOOL, "JSON_CONTAINS(JSON_EXTRACT(~0, '$.b'), '[1, 2]')", {TYPE_JSON}},
};

void mysql_add_functions(struct dialect *dialect)
{
    dialect->scalars = (struct functions)FUNCTIONS(scalars);
    dialect->aggregates = (struct functions)FUNCTIONS(aggregates);
    dialect->windows = (struct functions)FUNCTIONS(windows);
    dialect->set_functions = (struct functions)FUNCTIONS(set_functions);
    dialect->index_conditions = (struct functions)FUNCTIONS(index_conditions);
}
