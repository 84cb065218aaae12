/* One variable's spec, and its values. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "common/random.h"
#include "proto/variables.pb-c.h"

/* A copy with defaults filled in, plain values, and choices in place of `bool`. NULL if the spec is invalid. */
VariableSpec *spec_normalize(const VariableSpec *spec, struct arena *arena, struct error *err);
/* Whether `name` can be written into SQL and config files as it is. */
bool variable_name_valid(const char *name, struct error *err);
/* Refuses `global` on PostgreSQL and `reload` on MySQL. */
bool spec_suits_flavor(const VariableSpec *spec, Flavor flavor, struct error *err);

/* The rest take normalized specs. */
bool spec_has(const VariableSpec *spec, Mechanism mechanism);
/* A choice that is listed twice counts twice. A range's values ascend. */
uint64_t spec_count(const VariableSpec *spec);
const char *spec_value(const VariableSpec *spec, uint64_t index, struct arena *arena);
const char *spec_draw(const VariableSpec *spec, struct rng *rng, struct arena *arena);

/* These return a copy that may have no mechanism, or no value, left. */
VariableSpec *spec_keep_mechanisms(const VariableSpec *spec, const Mechanism *mechanisms, size_t n_mechanisms,
                                   struct arena *arena);
/* Keeps the choices and the flips for which `keep` holds. A range stays as it is. */
VariableSpec *spec_keep_choices(const VariableSpec *spec, bool (*keep)(const char *value, const void *context),
                                const void *context, struct arena *arena);
/* Drops the numbers outside `low` to `high`, which are as `value_number` gives them. */
VariableSpec *spec_clip(const VariableSpec *spec, double unit, double low, double high, struct arena *arena);
/* The least of its numbers, or infinity. */
double spec_least(const VariableSpec *spec, double unit, struct arena *arena);
bool spec_is_empty(const VariableSpec *spec);
