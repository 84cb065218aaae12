/* PostgreSQL's column types and literals. */
#include "agent/workload/postgres/postgres.h"

/* Digests do not compress, so this is stored out of line. */
#define DIGESTS(count) "(SELECT string_agg(md5(g::text), '' ORDER BY g) FROM generate_series(1, " #count ") AS g)"

/* The parser moves a COLLATE at the top above any cast, and then no longer knows a group's key. */
#define IN_DEFAULT_COLLATION "((~0 COLLATE \"default\") || '')"

static const char *const integers[] = {"2147483647", "(-2147483648)", "(-1)", "32768", "65536", NULL};
static const char *const smallints[] = {"32767", "(-32768)", "(-1)", "256", NULL};
static const char *const bigints[] = {
    "9223372036854775807", "(-9223372036854775808)", "2147483648", "4294967296", "(-1)", NULL};
static const char *const numerics[] = {"'NaN'::numeric", "1e20", "(-0.001)", "9999.9999", "(-1.0)", NULL};
static const char *const decimals[] = {"99999999.99", "(-99999999.99)", "0.01", "'NaN'::numeric", NULL};
/* No negative zero, which equals zero and prints otherwise. */
static const char *const floats[] = {"'NaN'::float8", "'Infinity'::float8", "'-Infinity'::float8",
                                     "1e30::float8",  "(-1.5::float8)",     NULL};
static const char *const texts[] = {"''::text",  "' '::text",    "'A1'::text", "'a1 '::text",   "'a%'::text",
                                    "'é'::text", "'日本'::text", "'😀'::text",  "'it''s'::text", NULL};
static const char *const long_texts[] = {DIGESTS(70), DIGESTS(200), "repeat('a1', 1500)", NULL};
static const char *const binaries[] = {"''::bytea", "decode('00', 'hex')", "decode('ff00', 'hex')", NULL};
static const char *const long_binaries[] = {"CAST(" DIGESTS(70) " AS bytea)", "repeat('a1', 1500)::bytea", NULL};
static const char *const dates[] = {"DATE 'infinity'",   "DATE '-infinity'",  "DATE '0001-01-01'",
                                    "DATE '9999-12-31'", "DATE '2020-02-29'", NULL};
static const char *const timestamps[] = {"TIMESTAMP 'infinity'", "TIMESTAMP '-infinity'", "TIMESTAMP '2000-01-01'",
                                         "TIMESTAMP '9999-12-31 23:59:59.999999'", NULL};
static const char *const times[] = {"TIME '24:00:00'", "TIME '23:59:59.999999'", NULL};
static const char *const documents[] = {"'null'::jsonb",
                                        "'{}'::jsonb",
                                        "'[]'::jsonb",
                                        "'1'::jsonb",
                                        "'[1, \"a\", null]'::jsonb",
                                        "'{\"a\": null, \"b\": {\"a\": \"é\"}}'::jsonb",
                                        NULL};
static const char *const arrays[] = {"'{}'::int[]", "'{NULL}'::int[]", "'{1,NULL}'::int[]", "'{1,1,2147483647}'::int[]",
                                     NULL};

/* The fourth fields are weights. */
static const struct column_type column_types[] = {
    {"integer", TYPE_INT, FEATURE_NONE, 40, "(~0 % 1000000)", .edges = integers},
    {"smallint", TYPE_INT, FEATURE_NONE, 6, "(~0 % 10000)", .edges = smallints, .narrow = true},
    {"bigint", TYPE_INT, FEATURE_NONE, 10, .edges = bigints},
    {"boolean", TYPE_BOOL, FEATURE_BOOLEAN, .weight = 16},
    {"numeric", TYPE_NUMERIC, FEATURE_NUMERIC, 9, "round(~0 % 1000000, 3)", .edges = numerics},
    {"numeric(10, 2)", TYPE_NUMERIC, FEATURE_NUMERIC, 4, "(~0 % 1000000)", .edges = decimals},
    {"float8", TYPE_FLOAT, FEATURE_FLOAT, 7, .edges = floats},
    {"real", TYPE_FLOAT, FEATURE_FLOAT, 3, .edges = floats},
    {"text", TYPE_TEXT, FEATURE_TEXT, 12, "left(~0, 40)", .edges = texts},
    {"varchar(20)", TYPE_TEXT, FEATURE_TEXT, 5, "left(~0, 20)", .edges = texts},
    {"char(8)", TYPE_TEXT, FEATURE_COLLATIONS, 3, "left(~0, 8)", texts, .reading = "CAST(~0 AS text)"},
    /* Two collations beside the default one would clash, so only the first is read as it is. */
    {"text COLLATE \"C\"", TYPE_TEXT, FEATURE_COLLATIONS, 5, "left(~0, 40)", .edges = texts},
    {"text COLLATE \"und-x-icu\"", TYPE_TEXT, FEATURE_COLLATIONS, 3, "left(~0, 40)", texts, IN_DEFAULT_COLLATION,
     .gate = {.capability = "icu"}},
    {"text", TYPE_TEXT, FEATURE_LARGE_VALUES, 10, "left(~0, 8000)", long_texts, .large = true},
    {"bytea", TYPE_BINARY, FEATURE_BINARY, 8, "substr(~0, 1, 40)", .edges = binaries},
    {"bytea", TYPE_BINARY, FEATURE_LARGE_VALUES, 4, "substr(~0, 1, 8000)", long_binaries, .large = true},
    {"date", TYPE_DATE, FEATURE_TEMPORAL, 6, .edges = dates},
    {"timestamp", TYPE_TIMESTAMP, FEATURE_TEMPORAL, 5, .edges = timestamps},
    {"time", TYPE_TIME, FEATURE_TEMPORAL, 2, .edges = times},
    {"jsonb", TYPE_JSON, FEATURE_JSON, 10, .edges = documents},
    {"int[]", TYPE_ARRAY, FEATURE_ARRAYS, 12, "((~0)[1:4])", .edges = arrays},
    {"bigint[]", TYPE_ARRAY, FEATURE_ARRAYS, 3, "((~0)[1:4])", arrays, .reading = "CAST(~0 AS int[])"},
    /* A domain, from the prelude. It comes last, since a virtual column may not read one. */
    {"whole_number", TYPE_INT, FEATURE_NONE, 3, "(~0 % 1000000)", .edges = integers},
};

static const struct type_syntax syntaxes[TYPE_COUNT] = {
    [TYPE_BOOL] = {"boolean", "~0", "(~0 % 2 = 1)", "~0"},
    [TYPE_INT] = {"integer", "~0", "~0", "~0"},
    [TYPE_NUMERIC] = {"numeric", "~0::numeric", "round(CAST(~0 AS numeric), CAST(~1 % 3 AS integer))", "~0"},
    [TYPE_FLOAT] = {"float8", "~0::float8", "(CAST(~0 AS float8) / 2)", "~0"},
    [TYPE_TEXT] = {"text", "'~0'::text", "('a' || CAST(~0 AS text))", "~0"},
    [TYPE_BINARY] = {"bytea", "'~0'::bytea", "CAST('a' || CAST(~0 AS text) AS bytea)", "~0"},
    [TYPE_DATE] = {"date", "DATE '~0'", "(DATE '2020-01-01' + CAST(~0 % 28 AS integer))", "~0"},
    [TYPE_TIMESTAMP] = {"timestamp", "TIMESTAMP '~0'", "(TIMESTAMP '2020-01-01' + ~0 % 24 * INTERVAL '1 hour')", "~0"},
    [TYPE_TIME] = {"time", "TIME '~0'", "(TIME '00:00' + ~0 % 24 * INTERVAL '1 hour')", "~0"},
    [TYPE_JSON] = {"jsonb", "'~0'::jsonb", "CAST('{\"a\": ' || CAST(~0 AS text) || ', \"b\": [1, 1]}' AS jsonb)", "~0"},
    [TYPE_ARRAY] = {"int[]", "'~0'::int[]", "(CAST(ARRAY[~0 % 1000, ~0 % 3] AS int[]))[1:~0 % 4]", "~0"},
};

void postgres_add_types(struct dialect *dialect)
{
    dialect->wider[TYPE_INT] = "CAST(~0 AS numeric)";
    dialect->wider[TYPE_TEXT] = "CAST(~0 AS varchar)";
    dialect->wider[TYPE_TIME] = "CAST(~0 AS timetz)";
    dialect->wider[TYPE_ARRAY] = "CAST(~0 AS bigint[])";
    dialect->column_types = column_types;
    dialect->n_column_types = G_N_ELEMENTS(column_types) - (dialect->generated_kinds[1] != NULL);
    for (size_t i = 0; i < TYPE_COUNT; i++)
        dialect->types[i] = syntaxes[i];
}
