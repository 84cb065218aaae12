/* On MySQL, a table of shapes whose R-tree must find the rows that a scan finds. */
#include "agent/workload/actions/compare.h"
#include "agent/workload/watched/watched.h"

enum { N_ROWS = 600, SIDE = 40 };

static bool has_table(const struct plan *plan)
{
    return !on_postgres(plan, 0) && plan_has(plan, FEATURE_INDEX_TYPES);
}

/* A point or a line, whose place depends on the integer `key`. */
static const char *shape_at(struct plan *plan, const char *key)
{
    uint32_t stride = rng_below(plan->rng, SIDE), shift = rng_below(plan->rng, SIDE);
    const char *point =
        arena_printf(plan->arena, "POINT(%1$s * %2$u %% %4$d, (%1$s DIV 9 + %3$u) %% %4$d)", key, stride, shift, SIDE);
    return rng_percent(plan->rng, 70) ? point
                                      : arena_printf(plan->arena, "LINESTRING(%s, POINT(%u, -1))", point, shift);
}

static void insert_rows(struct plan *plan, int first, int count)
{
    const char *series = arena_printf(plan->arena, spelling_of(plan)->series, first, 1, count);
    plan_sql(plan, "INSERT IGNORE INTO shapes (k, g) SELECT s.k, %s FROM %s", shape_at(plan, "s.k"), series);
}

/* MySQL uses the index only if the column names its reference system. */
static void schema(struct plan *plan)
{
    if (has_table(plan))
        plan_sql(plan,
                 "CREATE TABLE shapes (k int PRIMARY KEY, g geometry NOT NULL%s, SPATIAL KEY g (g)) ENGINE=InnoDB",
                 on_mysql(plan, 0) ? " SRID 0" : "");
}

static void load(struct plan *plan)
{
    if (has_table(plan))
        insert_rows(plan, 0, N_ROWS);
}

static void teardown(struct plan *plan)
{
    if (has_table(plan))
        drop_watched(plan, "shapes");
}

static bool change(struct plan *plan)
{
    if (!has_table(plan))
        return false;
    int first = (int)rng_below(plan->rng, N_ROWS), count = (int)rng_between(plan->rng, 1, 20);
    if (plan_uses(plan, FEATURE_TABLE_REWRITES, 3))
        plan_sql(plan, "ALTER TABLE shapes FORCE")->disturbs = true;
    else if (rng_percent(plan->rng, 45))
        insert_rows(plan, first, count);
    else if (rng_percent(plan->rng, 40))
        plan_sql(plan, "DELETE FROM shapes WHERE k BETWEEN %d AND %d", first, first + count);
    else
        plan_sql(plan, "UPDATE shapes SET g = %s WHERE k BETWEEN %d AND %d", shape_at(plan, "k"), first, first + count);
    return true;
}

static bool compare(struct plan *plan)
{
    static const char *const tests[] = {"MBRIntersects(g, %s)", "MBRWithin(g, %s)", "MBRContains(%s, g)",
                                        "ST_Intersects(g, %s)"};
    static const char *const sides[][2] = {{"", "IGNORE"}, {"hints", "FORCE"}};
    if (!has_table(plan))
        return false;
    uint32_t x = rng_below(plan->rng, SIDE), y = rng_below(plan->rng, SIDE), size = 1 + rng_below(plan->rng, SIDE / 2);
    const char *box =
        arena_printf(plan->arena, "ST_Envelope(LINESTRING(POINT(%u, %u), POINT(%u, %u)))", x, y, x + size, y + size);
    const char *test = arena_printf(plan->arena, RNG_PICK(plan->rng, tests), box);
    Comparison *comparison = plan_comparison(plan);
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        struct sql *query = sql_printf(plan, "SELECT k FROM shapes %s INDEX (g) WHERE %s", sides[i][1], test);
        comparison_add(plan, comparison, sides[i][0],
                       sql_print(plan, sql_feature(query, FEATURE_INDEX_TYPES), REWRITE_NONE));
    }
    return true;
}

static const struct action_kind actions[] = {
    {"spatial_write", GROUP_WRITE, 25, false, change},
    {"compare_spatial", GROUP_COMPARE, 8, true, compare},
};

const struct module spatial_module = {"spatial", LIST_OF(actions), .schema = schema, .load = load,
                                      .teardown = teardown};
