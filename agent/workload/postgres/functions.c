/* PostgreSQL's operators and functions. None divides numerics or gives a negative zero: equal values would then give
 * different answers. */
#include "agent/workload/postgres/postgres.h"

#define SMALL (SMALL_ARGUMENTS | SMALL_RESULT)
/* Most functions take no bigint. */
#define INT4(argument) "CAST(" argument " AS integer)"
/* After ANY and ALL, a bare subquery would stand for its rows. */
#define ARRAY(argument) "CAST(" argument " AS int[])"

#define OWN .feature = FEATURE_OWN_FUNCTIONS

void postgres_create_functions(struct plan *plan)
{
    /* The planner can inline the first three. */
    static const char *const definitions[] = {
        "or_zero(bigint) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE AS 'SELECT COALESCE($1, 0)'",
        "below(bigint, bigint) RETURNS boolean LANGUAGE sql IMMUTABLE STRICT AS 'SELECT $1 < $2'",
        "and_one(bigint) RETURNS TABLE (n bigint) LANGUAGE sql IMMUTABLE ROWS 2 AS 'SELECT $1 UNION ALL SELECT 1'",
        "larger(bigint, bigint) RETURNS bigint LANGUAGE sql STABLE AS 'VALUES ($1), ($2) ORDER BY 1 DESC'",
        "late(anyelement) RETURNS anyelement LANGUAGE plpgsql STABLE PARALLEL SAFE AS 'BEGIN RETURN $1; END'",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(definitions) && plan_has(plan, FEATURE_OWN_FUNCTIONS); i++)
        plan_sql(plan, "CREATE OR REPLACE FUNCTION %s", definitions[i]);
}

static const struct function scalars[] = {
    {TYPE_INT, "(~0 + ~1)", {TYPE_INT, TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_INT, "(~0 + 1)", {TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_INT, "(~0 - ~1)", {TYPE_INT, TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_INT, "(~0 * ~1)", {TYPE_INT, TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_INT, "(~0 / NULLIF(~1, 0))", {TYPE_INT, TYPE_INT}, .flags = SMALL},
    {TYPE_INT, "(~0 % NULLIF(~1, 0))", .arguments = {TYPE_INT, TYPE_INT}},
    {TYPE_INT, "(~0 % 3)", {TYPE_INT}, .flags = SMALL_RESULT},
    {TYPE_INT, "(~0 / 2)", .arguments = {TYPE_INT}},
    {TYPE_INT, "(~0 & ~1)", .arguments = {TYPE_INT, TYPE_INT}},
    {TYPE_INT, "(~0 | ~1)", .arguments = {TYPE_INT, TYPE_INT}},
    {TYPE_INT, "(- ~0)", {TYPE_INT}, .flags = SMALL},
    {TYPE_INT, "abs(~0)", {TYPE_INT}, .flags = SMALL},
    {TYPE_INT, "CAST(~0 AS bigint)", .arguments = {TYPE_INT}},
    {TYPE_INT, INT4("~0"), {TYPE_BOOL}, .flags = SMALL_RESULT},
    {TYPE_INT, "num_nulls(~0, ~1)", {TYPE_INT, TYPE_INT}, .flags = SMALL_RESULT},
    {TYPE_INT, "or_zero(~0)", {TYPE_INT}, .flags = QUERIES_ONLY, OWN},
    {TYPE_INT, "larger(~0, ~1)", {TYPE_INT, TYPE_INT}, .flags = QUERIES_ONLY, OWN},
    {TYPE_INT, "late(~0)", {TYPE_INT}, .flags = QUERIES_ONLY, OWN},
    {TYPE_INT, "((ROW(~0, ~1)).f2)", {TYPE_INT, TYPE_INT}, .flags = QUERIES_ONLY, .gate = {.since = 130000}},
    {TYPE_INT, "scale(~0)", {TYPE_NUMERIC}, .flags = TELLS_EQUALS_APART | SMALL_RESULT},
    {TYPE_INT,
     "JSON_VALUE(~0, '$.b[$n]' PASSING ~1 AS n RETURNING int DEFAULT 7 ON EMPTY)",
     {TYPE_JSON, TYPE_INT},
     .flags = QUERIES_ONLY,
     .gate = {.since = 170000}},
    {TYPE_INT, "length(~0)", .arguments = {TYPE_TEXT}},
    {TYPE_INT, "ascii(~0)", .arguments = {TYPE_TEXT}},
    {TYPE_INT, "strpos(~0, ~1)", .arguments = {TYPE_TEXT, TYPE_TEXT}},
    {TYPE_INT, "length(~0)", .arguments = {TYPE_BINARY}},
    {TYPE_INT, INT4("NULLIF(~0, 'NaN') % 100"), {TYPE_NUMERIC}, .flags = SMALL_RESULT},
    {TYPE_INT, INT4("extract(day FROM ~0)"), {TYPE_DATE}, .flags = SMALL_RESULT},
    {TYPE_INT, INT4("extract(hour FROM ~0)"), {TYPE_TIMESTAMP}, .flags = SMALL_RESULT},
    {TYPE_INT, "cardinality(~0)", .arguments = {TYPE_ARRAY}},
    {TYPE_INT, "((~0)[" INT4("~1") "])", {TYPE_ARRAY, TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_INT, "array_position(~0, " INT4("~1") ")", {TYPE_ARRAY, TYPE_INT}, .flags = SMALL_ARGUMENTS},

    {TYPE_NUMERIC, "(~0 + ~1)", .arguments = {TYPE_NUMERIC, TYPE_NUMERIC}},
    {TYPE_NUMERIC, "(~0 - ~1)", .arguments = {TYPE_NUMERIC, TYPE_INT}},
    {TYPE_NUMERIC, "(~0 * ~1)", .arguments = {TYPE_NUMERIC, TYPE_NUMERIC}},
    {TYPE_NUMERIC, "round(~0)", .arguments = {TYPE_NUMERIC}},
    {TYPE_NUMERIC, "abs(~0)", .arguments = {TYPE_NUMERIC}},
    {TYPE_NUMERIC, "CAST(~0 AS numeric)", .arguments = {TYPE_INT}},
    {TYPE_FLOAT, "abs(~0)", .arguments = {TYPE_FLOAT}},
    {TYPE_FLOAT, "(~0 + CAST(~1 AS float8))", {TYPE_FLOAT, TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_FLOAT, "CAST(~0 AS float8)", .arguments = {TYPE_INT}},

    {TYPE_TEXT, "(~0 || ~1)", .arguments = {TYPE_TEXT, TYPE_TEXT}},
    {TYPE_TEXT, "lower(~0)", .arguments = {TYPE_TEXT}},
    {TYPE_TEXT, "upper(~0)", .arguments = {TYPE_TEXT}},
    {TYPE_TEXT, "btrim(~0)", .arguments = {TYPE_TEXT}},
    {TYPE_TEXT, "reverse(~0)", .arguments = {TYPE_TEXT}},
    {TYPE_TEXT, "left(~0, " INT4("~1") ")", {TYPE_TEXT, TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_TEXT, "substr(~0, " INT4("~1") ", 3)", {TYPE_TEXT, TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_TEXT, "replace(~0, ~1, 'b')", .arguments = {TYPE_TEXT, TYPE_TEXT}},
    {TYPE_TEXT, "CAST(~0 AS varchar(2))", .arguments = {TYPE_TEXT}},
    {TYPE_TEXT, "CAST(~0 AS text)", .arguments = {TYPE_INT}},
    {TYPE_TEXT, "('a' || CAST(~0 AS text))", .arguments = {TYPE_INT}},
    {TYPE_TEXT, "CAST(~0 AS text)", {TYPE_NUMERIC}, .flags = TELLS_EQUALS_APART},
    {TYPE_TEXT, "concat(~0, ~1)", {TYPE_TEXT, TYPE_INT}, .flags = QUERIES_ONLY},
    {TYPE_TEXT, "encode(~0, 'hex')", .arguments = {TYPE_BINARY}},
    {TYPE_TEXT, "(~0 ->> 'a')", .arguments = {TYPE_JSON}},
    {TYPE_TEXT, "jsonb_typeof(~0)", .arguments = {TYPE_JSON}},
    {TYPE_BINARY, "(~0 || ~1)", .arguments = {TYPE_BINARY, TYPE_BINARY}},
    {TYPE_BINARY, "substr(~0, 2)", .arguments = {TYPE_BINARY}},

    {TYPE_DATE, "(~0 + " INT4("~1 % 30") ")", .arguments = {TYPE_DATE, TYPE_INT}},
    {TYPE_DATE, "CAST(~0 AS date)", .arguments = {TYPE_TIMESTAMP}},
    {TYPE_TIMESTAMP, "(~0 + ~1)", .arguments = {TYPE_DATE, TYPE_TIME}},
    {TYPE_TIMESTAMP, "(~0 + INTERVAL '1 hour')", .arguments = {TYPE_TIMESTAMP}},
    {TYPE_TIMESTAMP, "date_trunc('day', ~0)", .arguments = {TYPE_TIMESTAMP}},
    {TYPE_TIME, "CAST(~0 AS time)", .arguments = {TYPE_TIMESTAMP}},

    /* None makes a document larger, so stored ones stay bounded. */
    {TYPE_JSON, "(~0 -> 'b')", .arguments = {TYPE_JSON}},
    {TYPE_JSON, "(~0 #> '{b,0}')", .arguments = {TYPE_JSON}},
    {TYPE_JSON, "jsonb_strip_nulls(~0)", .arguments = {TYPE_JSON}},
    {TYPE_JSON, "jsonb_path_query_first(~0, '$.b[*] ? (@ > 0)')", .arguments = {TYPE_JSON}},
    {TYPE_JSON, "((~0)['b'])", {TYPE_JSON}, .gate = {.since = 140000}},
    {TYPE_JSON,
     "JSON_OBJECT('a' VALUE ~0 RETURNING jsonb)",
     {TYPE_INT},
     .flags = QUERIES_ONLY,
     .gate = {.since = 160000}},
    {TYPE_JSON,
     "JSON_ARRAY(~0, ~1 RETURNING jsonb)",
     {TYPE_INT, TYPE_BOOL},
     .flags = QUERIES_ONLY,
     .gate = {.since = 160000}},
    {TYPE_JSON,
     "JSON_QUERY(~0, '$.b[*]' WITH WRAPPER EMPTY ARRAY ON EMPTY)",
     {TYPE_JSON},
     .flags = QUERIES_ONLY,
     .gate = {.since = 170000}},
    {TYPE_ARRAY, "ARRAY[" INT4("~0") ", " INT4("~1") "]", {TYPE_INT, TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_ARRAY, "(~0 || ~1)", .arguments = {TYPE_ARRAY, TYPE_ARRAY}},
    {TYPE_ARRAY, "array_append(~0, " INT4("~1") ")", {TYPE_ARRAY, TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_ARRAY, "array_remove(~0, " INT4("~1") ")", {TYPE_ARRAY, TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_ARRAY, "((~0)[2:3])", .arguments = {TYPE_ARRAY}},

    {TYPE_BOOL, "(~0 = ANY (" ARRAY("~1") "))", .arguments = {TYPE_INT, TYPE_ARRAY}},
    {TYPE_BOOL, "(~0 < ANY (" ARRAY("~1") "))", .arguments = {TYPE_INT, TYPE_ARRAY}},
    {TYPE_BOOL, "(~0 <> ALL (" ARRAY("~1") "))", .arguments = {TYPE_INT, TYPE_ARRAY}},
    {TYPE_BOOL, "(~0 >= ALL (" ARRAY("~1") "))", .arguments = {TYPE_INT, TYPE_ARRAY}},
    {TYPE_BOOL, "(~0 = ANY (ARRAY[~1, ~2]))", .arguments = {TYPE_INT, TYPE_INT, TYPE_INT}},
    {TYPE_BOOL, "(~0 && ~1)", .arguments = {TYPE_ARRAY, TYPE_ARRAY}},
    {TYPE_BOOL, "(~0 @> ~1)", .arguments = {TYPE_JSON, TYPE_JSON}},
    {TYPE_BOOL, "(~0 IS JSON OBJECT)", {TYPE_JSON}, .gate = {.since = 160000}},
    {TYPE_BOOL,
     "JSON_EXISTS(~0, '$.b[*] ? (@ > $n)' PASSING ~1 AS n)",
     {TYPE_JSON, TYPE_INT},
     .flags = QUERIES_ONLY,
     .gate = {.since = 170000}},
    {TYPE_BOOL, "below(~0, ~1)", {TYPE_INT, TYPE_INT}, .flags = QUERIES_ONLY, OWN},
    {TYPE_BOOL, "(CAST(~0 AS bigint) <@ int8range(1, 4))", .arguments = {TYPE_INT}},
    {TYPE_BOOL, "(~0 LIKE ~1)", .arguments = {TYPE_TEXT, TYPE_TEXT}},
    {TYPE_BOOL, "starts_with(~0, ~1)", .arguments = {TYPE_TEXT, TYPE_TEXT}},
    {TYPE_BOOL, "(~0 = ~1)", .arguments = {TYPE_NUMERIC, TYPE_INT}},
    {TYPE_BOOL, "(~0 <= ~1)", .arguments = {TYPE_DATE, TYPE_TIMESTAMP}},
    {TYPE_BOOL, "(ROW(~0, ~1) IS NULL)", .arguments = {TYPE_INT, TYPE_INT}},
    {TYPE_BOOL, "(ROW(~0, ~1) IS NOT NULL)", .arguments = {TYPE_INT, TYPE_INT}},
};

static const struct function index_conditions[] = {
    {TYPE_BOOL, "(~0 LIKE 'a1%')", .arguments = {TYPE_TEXT}},
    {TYPE_BOOL, "(~0 LIKE '%a1%')", .arguments = {TYPE_TEXT}},
    {TYPE_BOOL, "(~0 ILIKE 'A_')", .arguments = {TYPE_TEXT}},
    {TYPE_BOOL, "(~0 ~ '^a[0-2]')", .arguments = {TYPE_TEXT}},
    {TYPE_BOOL, "(~0 ^@ ~1)", .arguments = {TYPE_TEXT, TYPE_TEXT}},
    {TYPE_BOOL, "(lower(~0) = ~1)", .arguments = {TYPE_TEXT, TYPE_TEXT}},
    {TYPE_BOOL, "(~0 % 3 = ~1 % 3)", .arguments = {TYPE_INT, TYPE_INT}},
    {TYPE_BOOL, "(~0 > ANY (ARRAY[~1, ~2]))", .arguments = {TYPE_INT, TYPE_INT, TYPE_INT}},
    {TYPE_BOOL, "(~0 @> ~1)", .arguments = {TYPE_ARRAY, TYPE_ARRAY}},
    {TYPE_BOOL, "(~0 <@ ~1)", .arguments = {TYPE_ARRAY, TYPE_ARRAY}},
    {TYPE_BOOL, "(~0 && ~1)", .arguments = {TYPE_ARRAY, TYPE_ARRAY}},
    {TYPE_BOOL, "(~0 @> '{\"b\": [0]}')", .arguments = {TYPE_JSON}},
    {TYPE_BOOL, "(~0 @> ~1)", .arguments = {TYPE_JSON, TYPE_JSON}},
    {TYPE_BOOL, "(~0 ? 'a')", .arguments = {TYPE_JSON}},
    {TYPE_BOOL, "(~0 @? '$.b[*] ? (@ == 2)')", .arguments = {TYPE_JSON}},
    {TYPE_BOOL, "(~0 @@ '$.a == 1')", .arguments = {TYPE_JSON}},
};

#define SORTING (COLUMN_ARGUMENT | NO_WINDOW)
#define EXTREMES(type)                                                                                                 \
    {type, "min(~0)~1", .arguments = {type}},                                                                          \
    {                                                                                                                  \
        type, "max(~0)~1", .arguments = { type }                                                                       \
    }

static const struct function aggregates[] = {
    {TYPE_INT, "count(*)~1", .flags = NO_ARGUMENT},
    {TYPE_INT, "count(~0)~1", .arguments = {TYPE_INT}},
    {TYPE_INT, "count(~0)~1", .arguments = {TYPE_TEXT}},
    {TYPE_INT, "count(DISTINCT ~0)~1", {TYPE_INT}, .flags = SORTING},
    {TYPE_INT, "CAST(sum(~0)~1 AS bigint)", {TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_INT, "CAST(sum(DISTINCT ~0)~1 AS bigint)", {TYPE_INT}, .flags = SMALL_ARGUMENTS | SORTING},
    {TYPE_INT, "bit_or(~0)~1", .arguments = {TYPE_INT}},
    {TYPE_INT, "mode() WITHIN GROUP (ORDER BY ~0)~1", {TYPE_INT}, .flags = SORTING},
    {TYPE_INT, "percentile_disc(0.5) WITHIN GROUP (ORDER BY ~0)~1", {TYPE_INT}, .flags = SORTING},
    {TYPE_NUMERIC, "sum(~0)~1", .arguments = {TYPE_NUMERIC}},
    {TYPE_NUMERIC, "round(avg(~0)~1, 2)", .arguments = {TYPE_INT}},
    {TYPE_NUMERIC, "round(var_pop(~0)~1, 2)", {TYPE_INT}, .flags = SMALL_ARGUMENTS},
    {TYPE_BOOL, "bool_and(~0)~1", .arguments = {TYPE_BOOL}},
    {TYPE_BOOL, "bool_or(~0)~1", .arguments = {TYPE_BOOL}},
    {TYPE_TEXT, "md5(string_agg(~0, ',' ORDER BY ~0)~1)", {TYPE_TEXT}, .flags = SORTING},
    {TYPE_TEXT, "left(string_agg(DISTINCT ~0, ',' ORDER BY ~0 DESC)~1, 40)", {TYPE_TEXT}, .flags = SORTING},
    {TYPE_ARRAY, "((array_agg(" INT4("~0") " ORDER BY ~0)~1)[1:8])", {TYPE_INT}, .flags = SMALL_ARGUMENTS | SORTING},
    /* Collections in no order, which can be built in parallel, under something that the order does not change. */
    {TYPE_INT, "length(string_agg(~0, ',')~1)", .arguments = {TYPE_TEXT}},
    {TYPE_INT, "cardinality(array_remove(array_agg(~0)~1, NULL))", .arguments = {TYPE_INT}},
    {TYPE_INT, "(SELECT count(e) FROM unnest(array_agg(ARRAY[~0])~1) AS e)", {TYPE_INT}, .flags = SORTING},
    {TYPE_INT, "jsonb_array_length(jsonb_agg(~0)~1)", .arguments = {TYPE_JSON}},
    EXTREMES(TYPE_INT),
    EXTREMES(TYPE_INT),
    EXTREMES(TYPE_NUMERIC),
    EXTREMES(TYPE_FLOAT),
    EXTREMES(TYPE_TEXT),
    EXTREMES(TYPE_DATE),
    EXTREMES(TYPE_TIMESTAMP),
    EXTREMES(TYPE_TIME),
    EXTREMES(TYPE_ARRAY),
};

static const struct function windows[] = {
    {TYPE_INT, "row_number()~1", .flags = NO_ARGUMENT | TIES_MATTER},
    {TYPE_INT, "rank()~1", .flags = NO_ARGUMENT},
    {TYPE_INT, "dense_rank()~1", .flags = NO_ARGUMENT},
    {TYPE_FLOAT, "percent_rank()~1", .flags = NO_ARGUMENT},
    {TYPE_FLOAT, "cume_dist()~1", .flags = NO_ARGUMENT},
    {TYPE_INT, "ntile(" INT4("~0") ")~1", {TYPE_INT}, .flags = COUNT_ARGUMENT | TIES_MATTER},
    {TYPE_NONE, "lag(~0)~1", .flags = TIES_MATTER},
    {TYPE_NONE, "lead(~0, 2)~1", .flags = TIES_MATTER},
    {TYPE_NONE, "first_value(~0)~1", .flags = TIES_MATTER | FRAMED},
    {TYPE_NONE, "last_value(~0)~1", .flags = TIES_MATTER | FRAMED},
    {TYPE_NONE, "nth_value(~0, 2)~1", .flags = TIES_MATTER | FRAMED},
};

static const struct function set_functions[] = {
    {TYPE_INT, "generate_series(0, ~0 % 3) AS ~1 (n)", {TYPE_INT}, .flags = SMALL_RESULT},
    {TYPE_INT, "unnest(ARRAY[~0, NULL, 1]) AS ~1 (n)", .arguments = {TYPE_INT}},
    {TYPE_INT, "unnest((~0)[1:3]) AS ~1 (n)", .arguments = {TYPE_ARRAY}},
    {TYPE_INT, "and_one(~0) AS ~1 (n)", {TYPE_INT}, OWN},
    {TYPE_JSON, "jsonb_path_query(~0, '$.b[*]') AS ~1 (n)", .arguments = {TYPE_JSON}},
    {TYPE_INT,
     "JSON_TABLE(~0, '$' COLUMNS (NESTED '$.b[*]' COLUMNS (n int PATH '$'))) AS ~1",
     {TYPE_JSON},
     .gate = {.since = 170000}},
};

static const struct function select_set_functions[] = {
    {TYPE_INT, "generate_series(0, ~0 % 3)", {TYPE_INT}, .flags = SMALL_RESULT},
    {TYPE_INT, "unnest(ARRAY[~0, 1])", .arguments = {TYPE_INT}},
    {TYPE_INT, "unnest((~0)[1:3])", .arguments = {TYPE_ARRAY}},
};

void postgres_add_functions(struct dialect *dialect)
{
    dialect->scalars = (struct functions)FUNCTIONS(scalars);
    dialect->index_conditions = (struct functions)FUNCTIONS(index_conditions);
    dialect->aggregates = (struct functions)FUNCTIONS(aggregates);
    dialect->windows = (struct functions)FUNCTIONS(windows);
    dialect->set_functions = (struct functions)FUNCTIONS(set_functions);
    dialect->select_set_functions = (struct functions)FUNCTIONS(select_set_functions);
}
