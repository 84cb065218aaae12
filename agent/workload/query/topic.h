/* A bug needs several constructs in one query, and independent choices seldom bring them together. So each statement
 * has a topic: one area of an optimizer, whose constructs it favours while it leaves most others out. */
#pragma once

#include "agent/workload/module.h"

enum knob {
    KNOB_JOIN,       /* the outermost FROM has a second item */
    KNOB_INNER_JOIN, /* a subquery's has */
    KNOB_MORE_JOINS, /* and then one more */
    KNOB_NESTED_JOIN,
    KNOB_OUTER_JOIN,
    KNOB_FULL_JOIN,
    KNOB_SAME_TABLE,
    KNOB_KEY_JOIN,
    KNOB_SILENT_JOIN, /* nothing but its condition names the joined item */
    KNOB_DERIVED,
    KNOB_LATERAL,
    KNOB_GROUP,
    KNOB_ROLLUP,
    KNOB_HAVING,
    KNOB_WINDOW,
    KNOB_DISTINCT,
    KNOB_SET_OPERATION,
    KNOB_LIMIT,
    KNOB_ORDER,
    KNOB_SET_FUNCTION,
    KNOB_COMPUTED, /* an output is an expression */
    KNOB_SCALAR,   /* and that a subquery */
    KNOB_WHERE,
    KNOB_INNER_WHERE,
    KNOB_COMPOUND,    /* a condition has AND or OR */
    KNOB_SUBQUERY,    /* it is IN or EXISTS */
    KNOB_RESTRICTION, /* it is a column against constants */
    KNOB_NULL_TEST,   /* that is IS NULL or IS NOT NULL, for a value that is computed or outer-joined */
    KNOB_HINTS,       /* it is compared with itself under hints */
    KNOB_LARGE,       /* the tables may be larger */
    KNOB_BY_KEYS,     /* and larger yet, since every join and correlation goes by an id */
    KNOB_COUNT
};

struct topic;

/* One whose features the epoch has. */
const struct topic *topic_draw(struct plan *plan);
/* For queries that are only load: mostly plain. */
const struct topic *topic_light(void);
/* Single tables under conditions on their keys. */
const struct topic *topic_restrictions(void);
unsigned topic_percent(const struct topic *topic, enum knob knob);
