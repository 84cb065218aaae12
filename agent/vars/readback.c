#include "agent/vars/readback.h"

#include <math.h>

#include "agent/trial/recorder.h"
#include "agent/vars/dialect.h"
#include "agent/vars/probe.h"
#include "agent/vars/value.h"
#include "common/message.h"

enum { RELOAD_WAIT_S = 20, FIRST_PAUSE_US = 1000, LONGEST_PAUSE_US = 200 * 1000, SMALLEST_ROUNDED = 128 };

/* MySQL rounds a size to a multiple of its block, which is a power of two. */
static bool rounded_to_block(double wanted, double actual)
{
    for (int power = 1; wanted >= SMALLEST_ROUNDED && ldexp(1, power) <= wanted; power++)
        if (fmod(actual, ldexp(1, power)) == 0 && fabs(actual - wanted) < ldexp(1, power) && actual > wanted / 2 &&
            actual < wanted * 2)
            return true;
    return false;
}

bool readback_matches(Flavor flavor, const ProbedVariable *variable, const char *value)
{
    double wanted;
    double actual;
    bool wants_number = value_number(flavor, value, variable->unit, &wanted);
    bool has_number = value_number(flavor, variable->value, variable->unit, &actual);
    if (!wants_number || !has_number) {
        /* MySQL takes an enum's word by its number, and PostgreSQL shows wal_compression = on as pglz. */
        bool alias = !values_equal(variable->value, "on") && !values_equal(variable->value, "off") &&
                     ((wants_number && !has_number) || values_equal(value, "on"));
        return alias || value_is_default(value) || values_equal(variable->value, value);
    }
    double slack = MAX(variable->unit > 1 ? variable->unit / 2 : 0, fabs(wanted) * 1e-5);
    return fabs(actual - wanted) <= slack || (flavor == FLAVOR__MYSQL && rounded_to_block(wanted, actual));
}

static bool is_met(const struct expectation *expected, const Probe *live, const ProbedVariable *variable)
{
    for (size_t i = 0; i < expected->n_values; i++)
        if (readback_matches(live->flavor, variable, expected->values[i]))
            return true;
    return false;
}

static Finding *finding_of(const struct expectation *expected, const char *actual, uint64_t now, struct arena *arena)
{
    Setting *setting = message_copy(arena, expected->newest->setting);
    Finding *finding =
        finding_new(arena, FINDING_KIND__VARIABLE, "variables", expected->node, "%s is \"%s\" and not \"%s\" after %s",
                    setting->name, actual, setting->value, expected->before_boot ? "a start" : "it was set");
    finding->code = setting->name;
    finding->sequence = now;
    ARENA_PUSH(arena, finding, culprits, setting);
    finding_add(arena, finding, "expected", setting->value);
    finding_add(arena, finding, "actual", actual);
    return finding;
}

struct reading {
    struct history *history;
    uint64_t now;
    size_t mark;
    const Probe *live;
    bool last;    /* a reload has had its time */
    bool pending; /* one has not arrived yet */
    struct setting_findings findings;
};

static void judge(struct reading *reading, const VariableSpec *spec, struct arena *scratch, struct arena *arena)
{
    struct expectation expected = history_expect(reading->history, spec->name, reading->mark, scratch);
    if (!expected.newest)
        return;
    const ProbedVariable *variable = probe_find(reading->live, spec->name);
    bool met = !variable || variable->overridden || spec->adjusted || is_met(&expected, reading->live, variable);
    bool pending = !expected.newest->until;
    if (!met && pending && !reading->last) {
        reading->pending = true;
        return;
    }
    if (!met || pending)
        history_observed(reading->history, spec->name, reading->mark, met, reading->now);
    if (!met)
        ARENA_PUSH(arena, &reading->findings, items, finding_of(&expected, variable->value, reading->now, arena));
}

struct setting_findings history_check(struct history *history, const struct pool *pool, struct db *db, uint64_t now,
                                      struct arena *arena)
{
    struct reading reading = {.history = history, .now = now, .pending = pool && pool_size(pool)};
    int64_t deadline = g_get_monotonic_time() + RELOAD_WAIT_S * G_USEC_PER_SEC;
    /* No event tells a client that its backend has reloaded. */
    for (gulong pause = FIRST_PAUSE_US; reading.pending; pause = MIN(2 * pause, LONGEST_PAUSE_US)) {
        g_autoptr(Arena) scratch = arena_new();
        struct error ignored;
        reading.mark = history_mark(history);
        reading.last = g_get_monotonic_time() > deadline;
        reading.pending = false;
        reading.live = probe_live(db, SERVER_VALUES, scratch, &ignored);
        for (size_t i = 0; reading.live && i < pool_size(pool); i++)
            judge(&reading, pool_spec(pool, i), scratch, arena);
        if (reading.pending)
            g_usleep(pause);
    }
    return reading.findings;
}
