#include "agent/workload/query/topic.h"

enum { NEVER = -1 };

struct topic {
    uint32_t weight;
    enum feature feature;
    int8_t percents[KNOB_COUNT]; /* 0 takes that of the first topic */
};

enum {
    GENERAL,
    LIGHT,
    RESTRICTIONS,
    PULL_UP,
    ELIMINATION,
    SEMIJOINS,
    RESCANS,
    WINDOWS,
    GROUPING,
    SET_OPERATIONS,
    TOPIC_COUNT
};

// clang-format off
static const struct topic topics[TOPIC_COUNT] = {
    [GENERAL] = {14, FEATURE_NONE, {
        [KNOB_JOIN] = 70, [KNOB_INNER_JOIN] = 30, [KNOB_MORE_JOINS] = 40, [KNOB_NESTED_JOIN] = 30, [KNOB_OUTER_JOIN] = 58,
        [KNOB_FULL_JOIN] = 20, [KNOB_SAME_TABLE] = 25, [KNOB_KEY_JOIN] = 20, [KNOB_SILENT_JOIN] = 10, [KNOB_DERIVED] = 38,
        [KNOB_LATERAL] = 50, [KNOB_GROUP] = 22, [KNOB_ROLLUP] = 45, [KNOB_HAVING] = 30, [KNOB_WINDOW] = 15,
        [KNOB_DISTINCT] = 12, [KNOB_SET_OPERATION] = 14, [KNOB_LIMIT] = 12, [KNOB_ORDER] = 30, [KNOB_SET_FUNCTION] = 4,
        [KNOB_COMPUTED] = 40, [KNOB_SCALAR] = 10, [KNOB_WHERE] = 60, [KNOB_INNER_WHERE] = 35, [KNOB_COMPOUND] = 50,
        [KNOB_SUBQUERY] = 18, [KNOB_RESTRICTION] = 30, [KNOB_NULL_TEST] = 25, [KNOB_LARGE] = 8}},
    [LIGHT] = {0, FEATURE_NONE, {
        [KNOB_JOIN] = 40, [KNOB_MORE_JOINS] = 10, [KNOB_DERIVED] = 12, [KNOB_WINDOW] = 8, [KNOB_SET_OPERATION] = 7,
        [KNOB_COMPUTED] = 25, [KNOB_COMPOUND] = 30, [KNOB_SUBQUERY] = 10}},
    [RESTRICTIONS] = {4, FEATURE_NONE, {
        [KNOB_JOIN] = 10, [KNOB_MORE_JOINS] = NEVER, [KNOB_DERIVED] = 3, [KNOB_GROUP] = 25, [KNOB_ROLLUP] = 8,
        [KNOB_WINDOW] = 3, [KNOB_DISTINCT] = 25, [KNOB_SET_OPERATION] = 2, [KNOB_LIMIT] = 40, [KNOB_COMPUTED] = 8,
        [KNOB_WHERE] = 100, [KNOB_COMPOUND] = 35, [KNOB_SUBQUERY] = NEVER, [KNOB_RESTRICTION] = 85, [KNOB_LARGE] = 40}},
    [PULL_UP] = {22, FEATURE_DERIVED_TABLES, {
        [KNOB_JOIN] = 100, [KNOB_INNER_JOIN] = 18, [KNOB_MORE_JOINS] = 60, [KNOB_NESTED_JOIN] = 20, [KNOB_OUTER_JOIN] = 78,
        [KNOB_FULL_JOIN] = 12, [KNOB_SILENT_JOIN] = 2, [KNOB_DERIVED] = 62, [KNOB_LATERAL] = 65, [KNOB_GROUP] = 4,
        [KNOB_WINDOW] = NEVER, [KNOB_DISTINCT] = 2, [KNOB_SET_OPERATION] = 10, [KNOB_LIMIT] = NEVER, [KNOB_ORDER] = 5,
        [KNOB_SET_FUNCTION] = NEVER, [KNOB_COMPUTED] = 50, [KNOB_SCALAR] = 4, [KNOB_WHERE] = 45, [KNOB_INNER_WHERE] = 20,
        [KNOB_COMPOUND] = 15, [KNOB_SUBQUERY] = 4, [KNOB_LARGE] = 2}},
    [ELIMINATION] = {10, FEATURE_OUTER_JOINS, {
        [KNOB_JOIN] = 100, [KNOB_INNER_JOIN] = 80, [KNOB_MORE_JOINS] = 65, [KNOB_NESTED_JOIN] = 60, [KNOB_OUTER_JOIN] = 62,
        [KNOB_FULL_JOIN] = 28, [KNOB_SAME_TABLE] = 70, [KNOB_KEY_JOIN] = 50, [KNOB_SILENT_JOIN] = 35, [KNOB_DERIVED] = 25,
        [KNOB_LATERAL] = 25, [KNOB_GROUP] = 4, [KNOB_WINDOW] = NEVER, [KNOB_DISTINCT] = 6, [KNOB_SET_OPERATION] = NEVER,
        [KNOB_LIMIT] = NEVER, [KNOB_ORDER] = 5, [KNOB_SET_FUNCTION] = NEVER, [KNOB_COMPUTED] = 50, [KNOB_WHERE] = 30,
        [KNOB_INNER_WHERE] = 10, [KNOB_COMPOUND] = 10, [KNOB_SUBQUERY] = 6, [KNOB_RESTRICTION] = 15, [KNOB_LARGE] = 2}},
    [SEMIJOINS] = {14, FEATURE_NONE, {
        [KNOB_JOIN] = 25, [KNOB_INNER_JOIN] = 20, [KNOB_MORE_JOINS] = 20, [KNOB_KEY_JOIN] = 40, [KNOB_DERIVED] = 12,
        [KNOB_GROUP] = 8, [KNOB_WINDOW] = 2, [KNOB_SET_OPERATION] = 5, [KNOB_LIMIT] = 4, [KNOB_COMPUTED] = 15,
        [KNOB_WHERE] = 100, [KNOB_INNER_WHERE] = 45, [KNOB_COMPOUND] = 35, [KNOB_SUBQUERY] = 72, [KNOB_LARGE] = 25}},
    [RESCANS] = {9, FEATURE_SCALAR_SUBQUERIES, {
        [KNOB_JOIN] = 25, [KNOB_INNER_JOIN] = 25, [KNOB_MORE_JOINS] = 15, [KNOB_DERIVED] = 22, [KNOB_LATERAL] = 90,
        [KNOB_GROUP] = 10, [KNOB_HAVING] = 10, [KNOB_WINDOW] = 5, [KNOB_DISTINCT] = 30, [KNOB_SET_OPERATION] = 3,
        [KNOB_COMPUTED] = 65, [KNOB_SCALAR] = 75, [KNOB_WHERE] = 35, [KNOB_COMPOUND] = 15, [KNOB_SUBQUERY] = 5,
        [KNOB_LARGE] = 25}},
    [WINDOWS] = {14, FEATURE_WINDOWS, {
        [KNOB_JOIN] = 6, [KNOB_INNER_JOIN] = 6, [KNOB_MORE_JOINS] = NEVER, [KNOB_DERIVED] = 85, [KNOB_GROUP] = 6,
        [KNOB_WINDOW] = 70, [KNOB_DISTINCT] = 4, [KNOB_SET_OPERATION] = 2, [KNOB_LIMIT] = 3, [KNOB_ORDER] = 70,
        [KNOB_SET_FUNCTION] = 2, [KNOB_COMPUTED] = 30, [KNOB_SCALAR] = 45, [KNOB_WHERE] = 90, [KNOB_INNER_WHERE] = 10,
        [KNOB_COMPOUND] = 10, [KNOB_SUBQUERY] = NEVER, [KNOB_RESTRICTION] = 80, [KNOB_NULL_TEST] = NEVER,
        [KNOB_LARGE] = 2}},
    [GROUPING] = {11, FEATURE_AGGREGATES, {
        [KNOB_JOIN] = 15, [KNOB_INNER_JOIN] = 15, [KNOB_MORE_JOINS] = 15, [KNOB_DERIVED] = 40, [KNOB_GROUP] = 75,
        [KNOB_ROLLUP] = 65, [KNOB_HAVING] = 35, [KNOB_WINDOW] = 10, [KNOB_DISTINCT] = 18, [KNOB_SET_OPERATION] = 4,
        [KNOB_ORDER] = 60, [KNOB_SET_FUNCTION] = 20, [KNOB_WHERE] = 35, [KNOB_INNER_WHERE] = 15, [KNOB_COMPOUND] = 20,
        [KNOB_SUBQUERY] = 3}},
    [SET_OPERATIONS] = {10, FEATURE_SET_OPERATIONS, {
        [KNOB_JOIN] = 70, [KNOB_INNER_JOIN] = 8, [KNOB_MORE_JOINS] = 55, [KNOB_NESTED_JOIN] = 5, [KNOB_OUTER_JOIN] = 65,
        [KNOB_FULL_JOIN] = 5, [KNOB_SILENT_JOIN] = NEVER, [KNOB_DERIVED] = 50, [KNOB_LATERAL] = 75, [KNOB_GROUP] = 5,
        [KNOB_WINDOW] = 2, [KNOB_DISTINCT] = 4, [KNOB_SET_OPERATION] = 70, [KNOB_LIMIT] = 5, [KNOB_COMPUTED] = 20,
        [KNOB_WHERE] = 75, [KNOB_INNER_WHERE] = 15, [KNOB_COMPOUND] = 10, [KNOB_SUBQUERY] = 6, [KNOB_RESTRICTION] = 60,
        [KNOB_NULL_TEST] = 45, [KNOB_LARGE] = 2}},
};
// clang-format on

const struct topic *topic_draw(struct plan *plan)
{
    uint32_t weights[TOPIC_COUNT];
    for (size_t i = 0; i < TOPIC_COUNT; i++)
        weights[i] = plan_has(plan, topics[i].feature) ? topics[i].weight : 0;
    return &topics[rng_weighted(plan->rng, weights, TOPIC_COUNT)];
}

const struct topic *topic_light(void)
{
    return &topics[LIGHT];
}

const struct topic *topic_restrictions(void)
{
    return &topics[RESTRICTIONS];
}

unsigned topic_percent(const struct topic *topic, enum knob knob)
{
    int8_t percent = (topic && topic->percents[knob] ? topic : &topics[GENERAL])->percents[knob];
    return percent == NEVER ? 0 : (unsigned)percent;
}
