#include "agent/vars/fit.h"

#include <math.h>
#include <string.h>

#include "agent/vars/catalog.h"
#include "agent/vars/probe.h"
#include "agent/vars/spec.h"
#include "agent/vars/value.h"
#include "common/suggest.h"
#include "common/words.h"

bool fit_version(const VariableSpec *spec, const Probe *probe)
{
    return probe->version >= spec->min_version && (!spec->max_version || probe->version <= spec->max_version) &&
           !(*spec->unless && probe_find(probe, spec->unless));
}

struct question {
    const Probe *probe;
    const char *name;
};

static bool accepted(const char *value, const void *context)
{
    const struct question *question = context;
    return probe_accepts(question->probe, &(Setting){.name = (char *)question->name, .value = (char *)value});
}

VariableSpec *fit_to_probe(const VariableSpec *spec, const Probe *probe, struct arena *arena)
{
    const ProbedVariable *variable = probe_find(probe, spec->name);
    if (!variable || !fit_version(spec, probe))
        return NULL;
    VariableSpec *fitted = spec_keep_mechanisms(spec, variable->mechanisms, variable->n_mechanisms, arena);
    fitted = spec_keep_choices(fitted, accepted, &(struct question){probe, spec->name}, arena);
    if (fitted->range && variable->bounded)
        fitted = spec_clip(fitted, variable->unit, variable->min, variable->max, arena);
    return spec_is_empty(fitted) ? NULL : fitted;
}

bool fit_name(const char *name, const Probe *probe, struct arena *arena, struct error *err)
{
    if (probe_find(probe, name))
        return true;
    const char **names = ARENA_ARRAY(arena, const char *, probe->n_variables);
    for (size_t i = 0; i < probe->n_variables; i++)
        names[i] = probe->variables[i]->name;
    return suggest_refuse(err, "server variable", name, names, probe->n_variables);
}

static bool fit_value(const VariableSpec *spec, const char *value, const Probe *probe, struct error *err)
{
    if (accepted(value, &(struct question){probe, spec->name}))
        return true;
    const ProbedVariable *variable = probe_find(probe, spec->name);
    if (variable->n_words)
        suggest_refuse(err, "value", value, (const char *const *)variable->words, variable->n_words);
    else if (variable->bounded)
        error_about(err, spec->name, "\"%s\" is no number from %.15g to %.15g", value, variable->min / variable->unit,
                    variable->max / variable->unit);
    else
        error_about(err, spec->name, "this build does not take \"%s\"", value);
    return error_wrap(err, "variable %s", spec->name);
}

bool fit_is_whole(const VariableSpec *spec, const Probe *probe, struct arena *arena, struct error *err)
{
    if (!fit_name(spec->name, probe, arena, err))
        return false;
    const ProbedVariable *variable = probe_find(probe, spec->name);
    const VariableSpec *possible = spec_keep_mechanisms(spec, variable->mechanisms, variable->n_mechanisms, arena);
    for (size_t i = 0; i < spec->n_mechanisms; i++)
        if (!spec_has(possible, spec->mechanisms[i]))
            return error_about(err, spec->name, "variable %s cannot be set by the mechanism \"%s\"", spec->name,
                               ENUM_WORD(mechanism, spec->mechanisms[i]));
    bool whole = fit_value(spec, spec_value(spec, spec_count(spec) - 1, arena), probe, err) &&
                 fit_value(spec, spec_value(spec, 0, arena), probe, err);
    for (size_t i = 0; whole && i < spec->n_choices; i++)
        whole = fit_value(spec, spec->choices[i], probe, err);
    for (size_t i = 0; whole && i < spec->n_flips; i++)
        whole = fit_value(spec, spec->flips[i], probe, err);
    return whole;
}

void fit_to_memory(struct specs specs, const Probe *probe, double bytes, struct arena *arena)
{
    for (size_t i = 0; i < specs.n_items; i++) {
        const ProbedVariable *variable = specs.items[i]->memory ? probe_find(probe, specs.items[i]->name) : NULL;
        if (variable)
            specs.items[i] =
                spec_clip(specs.items[i], variable->unit, -INFINITY, bytes * specs.items[i]->memory / 100, arena);
    }
}

/* One side of an order: its spec, if the pool has one, and the value that it has when it is not rolled. */
struct side {
    VariableSpec **spec;
    double unit, resting;
};

static bool find_side(struct side *side, const char *name, struct specs specs, const Probe *probe,
                      struct settings fixed)
{
    const ProbedVariable *variable = probe_find(probe, name);
    const char *value = settings_get(fixed, name);
    *side = (struct side){.spec = specs_find(specs, name), .unit = variable ? variable->unit : 1};
    return variable && value_number(probe->flavor, value ? value : variable->value, side->unit, &side->resting);
}

/* Toggles come in any order, so every lower value must be at most every upper one. */
static void keep_order(const Constraint *rule, struct specs specs, const Probe *probe, struct settings fixed,
                       struct arena *arena)
{
    struct side lower;
    struct side upper;
    if (!find_side(&lower, rule->lower, specs, probe, fixed) || !find_side(&upper, rule->upper, specs, probe, fixed))
        return;
    double ceiling = upper.resting;
    if (upper.spec) {
        *upper.spec = spec_clip(*upper.spec, upper.unit, lower.resting, INFINITY, arena);
        ceiling = fmin(ceiling, spec_least(*upper.spec, upper.unit, arena));
    }
    if (lower.spec)
        *lower.spec = spec_clip(*lower.spec, lower.unit, -INFINITY, ceiling, arena);
}

static bool differs(const char *value, const void *banned)
{
    return !values_equal(value, banned);
}

static bool needs_can_be_met(const Constraint *rule, struct settings fixed)
{
    for (size_t i = 0; i < rule->n_needs; i++) {
        const char *value = settings_get(fixed, rule->needs[i]->name);
        if (value && differs(value, rule->needs[i]->value))
            return false;
    }
    return true;
}

static bool nodes_allow(const Constraint *rule, const Scenario *scenario)
{
    for (size_t i = 1; i < scenario->n_nodes; i++)
        if (rule->alone || (rule->one_build && strcmp(scenario->nodes[i]->install, scenario->nodes[0]->install) != 0))
            return false;
    return true;
}

void fit_to_constraints(struct specs specs, const Probe *probe, struct settings fixed, const Scenario *scenario,
                        struct arena *arena)
{
    const Catalog *catalog = catalog_of(probe->flavor)->file;
    for (size_t i = 0; i < catalog->n_constraints; i++) {
        const Constraint *rule = catalog->constraints[i];
        if (*rule->lower)
            keep_order(rule, specs, probe, fixed, arena);
        if (nodes_allow(rule, scenario) && needs_can_be_met(rule, fixed))
            continue;
        for (size_t j = 0; j < rule->n_when; j++) {
            VariableSpec **spec = specs_find(specs, rule->when[j]->name);
            if (spec)
                *spec = spec_keep_choices(*spec, differs, rule->when[j]->value, arena);
        }
    }
}
