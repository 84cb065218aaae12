/* Column types and literals. */
#include "agent/workload/mysql/mysql.h"

static const char *const int_edges[] = {"2147483647", "(-2147483648)", "(-1)", "65536", NULL};
static const char *const bigint_edges[] = {"9223372036854775807", "(-9223372036854775807)", "4294967296", "(-1)", NULL};
static const char *const tinyint_edges[] = {"127", "(-128)", "(-1)", NULL};
static const char *const smallint_edges[] = {"32767", "(-32767)", "256", NULL};
static const char *const mediumint_edges[] = {"8388607", "(-8388608)", "(-1)", NULL};
static const char *const byte_edges[] = {"255", "128", NULL};
static const char *const unsigned_edges[] = {"4294967295", "2147483648", NULL};
static const char *const big_unsigned_edges[] = {"9223372036854775807", "4294967296", NULL};
static const char *const decimal_edges[] = {"99999999.99", "(-99999999.99)", "0.01", "(-1.5)", NULL};
static const char *const whole_decimal_edges[] = {"999999", "(-999999)", "(-1)", NULL};
static const char *const wide_decimal_edges[] = {"99999999999999999999.999999", "(-0.000001)", "1000000000.5", NULL};
static const char *const double_edges[] = {"1e100", "(-1e100)", "0.1e0", "9007199254740992e0", NULL};
static const char *const float_edges[] = {"(-0.25e0)", "1024.5e0", NULL};
static const char *const text_edges[] = {"''", "' '", "'a1 '", "'A1'", "'é'", "'日本語'", "'😀'", "'a%'", NULL};
static const char *const char_edges[] = {"''", "' a'", "'A1'", "'é'", "'日本語'", NULL};
static const char *const latin_edges[] = {"''", "'a1 '", "'A1'", "'é'", "'ß'", NULL};
static const char *const long_text_edges[] = {"REPEAT('a1', 400)", "REPEAT('é0', 3000)", "REPEAT('a2', 10000)", NULL};
static const char *const binary_edges[] = {"_binary''", "_binary x'00'", "_binary x'ff00ff'", "_binary'a1 '", NULL};
static const char *const blob_edges[] = {"REPEAT(_binary x'ff01', 400)", "REPEAT(_binary'a1', 10000)", NULL};
/* Date arithmetic from these stays in range. */
static const char *const date_edges[] = {"DATE '1500-01-01'", "DATE '8999-12-31'", "DATE '2020-02-29'", NULL};
static const char *const datetime_edges[] = {"TIMESTAMP '1500-01-01 00:00:00'", "TIMESTAMP '8999-12-31 23:59:59'",
                                             "TIMESTAMP '2038-01-19 03:14:08'", NULL};
static const char *const timestamp_edges[] = {"TIMESTAMP '1970-01-02 00:00:00'", "TIMESTAMP '2038-01-18 00:00:00'",
                                              NULL};
static const char *const time_edges[] = {"TIME '23:59:59'", "TIME '00:00:01'", NULL};
/* Where a document has "a" it is an integer, and "b" is an array of them. */
static const char *const json_edges[] = {
    "JSON_OBJECT()", "JSON_OBJECT('b', JSON_ARRAY())", "JSON_OBJECT('a', -1, 'c', JSON_OBJECT('d', NULL))",
    "JSON_OBJECT('a', 1, 'b', JSON_ARRAY(0, 1, 2, 2), 'c', REPEAT('é', 5000))", NULL};

#define SIGNED "CAST(~0 AS SIGNED)"
#define LONG "LEFT(~0, 15000)"
#define UNIX_TIME                                                                                                      \
    "CAST(LEAST(GREATEST(~0, TIMESTAMP '1971-01-01 00:00:00'), TIMESTAMP '2037-01-01 00:00:00') AS DATETIME)"
#define SCALED(digits) "ROUND(~0 % 100000, " #digits ")"
#define PLAIN_TEXT(collation) "(CONVERT(~0 USING utf8mb4) COLLATE " collation ")"
/* The padding of a char depends on sql_mode, so MariaDB lets no generated column use one untrimmed. */
#define TRIMMED_TEXT(collation) "(CONVERT(RTRIM(~0) USING utf8mb4) COLLATE " collation ")"
/* Every character set has ASCII, and the rest turns into question marks. */
#define ASCII_TEXT "LEFT(REGEXP_REPLACE(~0, '[^ -z]', '?'), 20)"

/* A sort looks only at the start of a long value, so queries read no more than that. */
#define COMMON_TYPES(collation)                                                                                        \
    {"int", TYPE_INT, FEATURE_NONE, 30, "(~0 % 1000000)", int_edges},                                                  \
        {"bigint", TYPE_INT, FEATURE_NONE, 8, NULL, bigint_edges},                                                     \
        {"tinyint", TYPE_INT, FEATURE_NONE, 3, "(~0 % 128)", tinyint_edges, .narrow = true},                           \
        {"smallint", TYPE_INT, FEATURE_NONE, 3, "(~0 % 30000)", smallint_edges, .narrow = true},                       \
        {"mediumint", TYPE_INT, FEATURE_NONE, 2, "(~0 % 1000000)", mediumint_edges},                                   \
        {"tinyint unsigned", TYPE_INT, FEATURE_UNSIGNED, 2, "ABS(~0 % 256)", byte_edges, SIGNED},                      \
        {"int unsigned", TYPE_INT, FEATURE_UNSIGNED, 3, "ABS(~0 % 1000000)", unsigned_edges, SIGNED},                  \
        {"bigint unsigned", TYPE_INT, FEATURE_UNSIGNED, 2, "ABS(~0 % 10000000000)", big_unsigned_edges, SIGNED},       \
        {"bit(9)", TYPE_INT, FEATURE_UNSIGNED, 1, "ABS(~0 % 256)", byte_edges, SIGNED},                                \
        {"boolean", TYPE_BOOL, FEATURE_BOOLEAN, 7},                                                                    \
        {"decimal(10, 2)", TYPE_NUMERIC, FEATURE_NUMERIC, 5, SCALED(2), decimal_edges},                                \
        {"decimal(6, 0)", TYPE_NUMERIC, FEATURE_NUMERIC, 4, SCALED(0), whole_decimal_edges},                           \
        {"decimal(26, 6)", TYPE_NUMERIC, FEATURE_NUMERIC, 2, SCALED(6), wide_decimal_edges},                           \
        {"double", TYPE_FLOAT, FEATURE_FLOAT, 5, NULL, double_edges},                                                  \
        {"float", TYPE_FLOAT, FEATURE_FLOAT, 2, "FLOOR(LEAST(GREATEST(~0, -1e3), 1e3))", float_edges},                 \
        {"varchar(20)", TYPE_TEXT, FEATURE_TEXT, 9, "LEFT(~0, 20)", text_edges},                                       \
        {"varchar(64)", TYPE_TEXT, FEATURE_TEXT, 4, "LEFT(~0, 64)", text_edges},                                       \
        {"varchar(20) COLLATE utf8mb4_general_ci",                                                                     \
         TYPE_TEXT,                                                                                                    \
         FEATURE_COLLATIONS,                                                                                           \
         3,                                                                                                            \
         "LEFT(~0, 20)",                                                                                               \
         text_edges,                                                                                                   \
         PLAIN_TEXT(collation)},                                                                                       \
        {"char(20) COLLATE utf8mb4_unicode_ci",                                                                        \
         TYPE_TEXT,                                                                                                    \
         FEATURE_COLLATIONS,                                                                                           \
         2,                                                                                                            \
         "LEFT(~0, 20)",                                                                                               \
         text_edges,                                                                                                   \
         TRIMMED_TEXT(collation)},                                                                                     \
        {"char(200) CHARACTER SET latin1", TYPE_TEXT, FEATURE_COLLATIONS, 2, ASCII_TEXT, latin_edges,                  \
         TRIMMED_TEXT(collation)},                                                                                     \
        {"text", TYPE_TEXT, FEATURE_LARGE_VALUES, 6, LONG, long_text_edges, "LEFT(~0, 40)", .large = true},            \
        {"longtext", TYPE_TEXT, FEATURE_LARGE_VALUES, 3, LONG, long_text_edges, "LEFT(~0, 40)", .large = true},        \
        {"varbinary(20)", TYPE_BINARY, FEATURE_BINARY, 5, "LEFT(~0, 20)", binary_edges},                               \
        {"binary(4)", TYPE_BINARY, FEATURE_BINARY, 1, "LEFT(~0, 4)", binary_edges},                                    \
        {"blob", TYPE_BINARY, FEATURE_LARGE_VALUES, 5, LONG, blob_edges, "LEFT(~0, 40)", .large = true},               \
        {"date", TYPE_DATE, FEATURE_TEMPORAL, 4, NULL, date_edges},                                                    \
        {"datetime", TYPE_TIMESTAMP, FEATURE_TEMPORAL, 3, NULL, datetime_edges},                                       \
        {"datetime(3)", TYPE_TIMESTAMP, FEATURE_TEMPORAL, 1, NULL, datetime_edges, "CAST(~0 AS DATETIME)"},            \
        {"timestamp", TYPE_TIMESTAMP, FEATURE_TEMPORAL, 2, UNIX_TIME, timestamp_edges},                                \
        {"time", TYPE_TIME, FEATURE_TEMPORAL, 2, NULL, time_edges},

static const struct column_type mysql_types[] = {
    COMMON_TYPES(MYSQL_COLLATION) //
    {"char(12)", TYPE_TEXT, FEATURE_TEXT, 3, "RTRIM(LEFT(~0, 12))", char_edges},
    {"varchar(20) COLLATE utf8mb4_0900_ai_ci", TYPE_TEXT, FEATURE_COLLATIONS, 3, "LEFT(~0, 20)", text_edges,
     PLAIN_TEXT(MYSQL_COLLATION)},
    {"json", TYPE_JSON, FEATURE_JSON, 8, NULL, json_edges},
};

static const struct column_type mariadb_types[] = {
    COMMON_TYPES(MARIADB_COLLATION) //
    {"char(12)", TYPE_TEXT, FEATURE_TEXT, 3, "RTRIM(LEFT(~0, 12))", char_edges, "RTRIM(~0)"},
    {"json", TYPE_JSON, FEATURE_JSON, 8, NULL, json_edges, "(~0 COLLATE " MARIADB_COLLATION ")"},
};

#define DOCUMENT "JSON_OBJECT('a', ~0, 'b', JSON_ARRAY(~0 % 3, 1))"

/* DEFAULT takes a date or a time only in parentheses. */
static const struct type_syntax syntaxes[TYPE_COUNT] = {
    [TYPE_BOOL] = {"SIGNED", "~0", "(~0 % 2 = 1)", "~0"},
    [TYPE_INT] = {"SIGNED", "~0", "~0", "~0"},
    [TYPE_NUMERIC] = {"DECIMAL(10, 2)", "~0", "(~0 + 0.0)", "~0"},
    [TYPE_FLOAT] = {"DOUBLE", "~0e0", "(~0 / 2e0)", "~0"},
    [TYPE_TEXT] = {"CHAR", "'~0'", "CONCAT('a', ~0)", "~0"},
    [TYPE_BINARY] = {"BINARY", "_binary'~0'", "CONCAT(_binary'a', ~0)", "~0"},
    [TYPE_DATE] = {"DATE", "(DATE '~0')", "(DATE '2020-01-01' + INTERVAL (~0 % 28) DAY)", "~0"},
    [TYPE_TIMESTAMP] = {"DATETIME", "(TIMESTAMP '~0')", "(TIMESTAMP '2020-01-01 00:00:00' + INTERVAL (~0 % 24) HOUR)",
                        "~0"},
    [TYPE_TIME] = {"TIME", "(TIME '~0')", "MAKETIME(ABS(~0 % 24), 0, 0)", "~0"},
    [TYPE_JSON] = {"JSON", "CAST('~0' AS JSON)", DOCUMENT, NULL},
};

void mysql_add_types(struct dialect *dialect, const ServerInfo *server)
{
    dialect->column_types = server->mariadb ? mariadb_types : mysql_types;
    dialect->n_column_types = server->mariadb ? G_N_ELEMENTS(mariadb_types) : G_N_ELEMENTS(mysql_types);
    for (size_t i = 0; i < TYPE_COUNT; i++)
        dialect->types[i] = syntaxes[i];
    dialect->wider[TYPE_INT] = "CAST(~0 AS DECIMAL(30, 2))";
    dialect->wider[TYPE_DATE] = "CAST(~0 AS DATETIME)";
    if (!server->mariadb)
        return;
    /* In a view or a generated column, MariaDB stores a cast to CHAR with another collation. */
    dialect->types[TYPE_TEXT].null = "CONCAT('', NULL)";
    dialect->types[TYPE_JSON] = (struct type_syntax){"CHAR", "'~0'", DOCUMENT, NULL, "CONCAT('', NULL)"};
}
