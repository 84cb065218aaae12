#include "agent/vars/spec.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "agent/vars/setting.h"
#include "agent/vars/value.h"
#include "common/suggest.h"
#include "common/words.h"

enum { DEFAULT_WEIGHT = 10, MAX_WEIGHT = 1000000, MAX_NAME = 128, MAX_CHOICES = 10000 };
static const int64_t MAX_MAGNITUDE = INT64_C(1) << 53;

bool variable_name_valid(const char *name, struct error *err)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-");
    if (name[length] || length > MAX_NAME || !(g_ascii_isalpha(name[0]) || name[0] == '_') || strstr(name, "--"))
        return error_about(err, name, "\"%s\" is no variable's name", name);
    return true;
}

bool spec_suits_flavor(const VariableSpec *spec, Flavor flavor, struct error *err)
{
    if (flavor == FLAVOR__ANY_FLAVOR)
        return true;
    Mechanism own = server_wide_mechanism(flavor);
    Mechanism other = own == MECHANISM__GLOBAL ? MECHANISM__RELOAD : MECHANISM__GLOBAL;
    return !spec_has(spec, other) || error_about(err, spec->name, "variable %s: %s has no mechanism \"%s\"; use \"%s\"",
                                                 spec->name, flavor == FLAVOR__MYSQL ? "MySQL" : "PostgreSQL",
                                                 ENUM_WORD(mechanism, other), ENUM_WORD(mechanism, own));
}

static const char *range_fault(const IntegerRange *range)
{
    if (range->min > range->max)
        return "its range has min above max";
    if (range->step < 0)
        return "its range has a negative step";
    int64_t limit = MAX_MAGNITUDE / MAX(range->step, 1);
    return range->min < -limit || range->max > limit ? "its range goes past 2^53" : NULL;
}

static const char *spec_fault(const VariableSpec *spec)
{
    if ((spec->n_choices > 0) + (spec->range != NULL) + (spec->bool_ != 0) != 1)
        return "it needs one of choices, range and bool";
    if (!spec->n_mechanisms)
        return "it needs mechanisms: session, global, reload or startup";
    if (spec->tier == TIER__OFF)
        return "its tier must be safe, semantics or disruptive";
    if (spec->max_version && spec->min_version > spec->max_version)
        return "its min_version is above its max_version";
    if (spec->n_choices + spec->n_flips > MAX_CHOICES)
        return "it has more than 10000 choices";
    if (spec->weight > MAX_WEIGHT)
        return "its weight is above 1000000";
    return spec->range ? range_fault(spec->range) : NULL;
}

static VariableSpec *copy_of(const VariableSpec *spec, struct arena *arena)
{
    VariableSpec *copy = ARENA_NEW(arena, VariableSpec);
    *copy = *spec;
    if (spec->range)
        copy->range = memcpy(ARENA_NEW(arena, IntegerRange), spec->range, sizeof(IntegerRange));
    return copy;
}

static char **plain_values(char *const *values, size_t count, struct arena *arena)
{
    char **plain = ARENA_ARRAY(arena, char *, count);
    for (size_t i = 0; i < count; i++)
        plain[i] = (char *)value_plain(values[i], arena);
    return plain;
}

VariableSpec *spec_normalize(const VariableSpec *spec, struct arena *arena, struct error *err)
{
    static char *const truths[] = {"on", "off"};
    if (!variable_name_valid(spec->name, err) || !spec_suits_flavor(spec, spec->flavor, err))
        return NULL;
    const char *fault = spec_fault(spec);
    if (fault) {
        error_about(err, spec->name, "variable %s: %s", spec->name, fault);
        return NULL;
    }
    VariableSpec *normal = copy_of(spec, arena);
    normal->tier = spec->tier ? spec->tier : TIER__SAFE;
    normal->weight = spec->weight ? spec->weight : DEFAULT_WEIGHT;
    normal->neutral = spec->neutral || spec->n_flips;
    normal->bool_ = false;
    normal->n_choices = spec->bool_ ? G_N_ELEMENTS(truths) : spec->n_choices;
    normal->choices = plain_values(spec->bool_ ? truths : spec->choices, normal->n_choices, arena);
    normal->flips = plain_values(spec->flips, spec->n_flips, arena);
    normal->pin = (char *)value_plain(spec->pin, arena);
    if (normal->range)
        normal->range->step = MAX(normal->range->step, 1);
    return normal;
}

bool spec_has(const VariableSpec *spec, Mechanism mechanism)
{
    for (size_t i = 0; i < spec->n_mechanisms; i++)
        if (spec->mechanisms[i] == mechanism)
            return true;
    return false;
}

uint64_t spec_count(const VariableSpec *spec)
{
    return spec->range ? (uint64_t)(spec->range->max - spec->range->min + 1) : spec->n_choices;
}

bool spec_is_empty(const VariableSpec *spec)
{
    return !spec->n_mechanisms || !spec_count(spec);
}

const char *spec_value(const VariableSpec *spec, uint64_t index, struct arena *arena)
{
    const IntegerRange *range = spec->range;
    if (!range)
        return spec->choices[index];
    return arena_printf(arena, "%" PRId64 "%s", (range->min + (int64_t)index) * range->step, range->suffix);
}

const char *spec_draw(const VariableSpec *spec, struct rng *rng, struct arena *arena)
{
    return spec_value(spec, (uint64_t)rng_between(rng, 0, (int64_t)spec_count(spec) - 1), arena);
}

VariableSpec *spec_keep_mechanisms(const VariableSpec *spec, const Mechanism *mechanisms, size_t n_mechanisms,
                                   struct arena *arena)
{
    VariableSpec *kept = copy_of(spec, arena);
    kept->mechanisms = NULL;
    kept->n_mechanisms = 0;
    for (size_t i = 0; i < n_mechanisms; i++)
        if (spec_has(spec, mechanisms[i]) && !spec_has(kept, mechanisms[i]))
            ARENA_PUSH(arena, kept, mechanisms, mechanisms[i]);
    return kept;
}

VariableSpec *spec_keep_choices(const VariableSpec *spec, bool (*keep)(const char *value, const void *context),
                                const void *context, struct arena *arena)
{
    VariableSpec *kept = copy_of(spec, arena);
    kept->choices = kept->flips = NULL;
    kept->n_choices = kept->n_flips = 0;
    for (size_t i = 0; i < spec->n_choices; i++)
        if (keep(spec->choices[i], context))
            ARENA_PUSH(arena, kept, choices, spec->choices[i]);
    for (size_t i = 0; i < spec->n_flips; i++)
        if (keep(spec->flips[i], context))
            ARENA_PUSH(arena, kept, flips, spec->flips[i]);
    return kept;
}

struct interval {
    double unit, low, high;
};

static bool inside(const char *value, const void *context)
{
    const struct interval *interval = context;
    double number;
    return !value_number(FLAVOR__ANY_FLAVOR, value, interval->unit, &number) ||
           (number >= interval->low && number <= interval->high);
}

VariableSpec *spec_clip(const VariableSpec *spec, double unit, double low, double high, struct arena *arena)
{
    VariableSpec *clipped = spec_keep_choices(spec, inside, &(struct interval){unit, low, high}, arena);
    IntegerRange *range = clipped->range;
    double step;
    if (range && value_number(FLAVOR__ANY_FLAVOR, arena_printf(arena, "%" PRId64 "%s", range->step, range->suffix),
                              unit, &step)) {
        double min = CLAMP(ceil(low / step), (double)range->min, (double)range->max + 1);
        range->max = (int64_t)CLAMP(floor(high / step), min - 1, (double)range->max);
        range->min = (int64_t)min;
    }
    return clipped;
}

double spec_least(const VariableSpec *spec, double unit, struct arena *arena)
{
    double least = INFINITY;
    for (uint64_t i = 0; i < (spec->range ? MIN(spec_count(spec), 1) : spec_count(spec)); i++) {
        double number;
        if (value_number(FLAVOR__ANY_FLAVOR, spec_value(spec, i, arena), unit, &number))
            least = MIN(least, number);
    }
    return least;
}
