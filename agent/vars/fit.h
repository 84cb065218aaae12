/* Cutting specs down to what one build, and one node, can take. */
#pragma once

#include "agent/vars/pool_parts.h"
#include "proto/scenario.pb-c.h"

bool fit_version(const VariableSpec *spec, const Probe *probe);
/* What is left of a spec on this build, or NULL if nothing is. */
VariableSpec *fit_to_probe(const VariableSpec *spec, const Probe *probe, struct arena *arena);
/* For a scenario's own spec: refuses a name, a mechanism or a value that the build lacks. */
bool fit_is_whole(const VariableSpec *spec, const Probe *probe, struct arena *arena, struct error *err);
/* Refuses a name that the build lacks, and suggests the nearest. */
bool fit_name(const char *name, const Probe *probe, struct arena *arena, struct error *err);

/* These replace specs in `specs`, and may leave empty ones. */
void fit_to_memory(struct specs specs, const Probe *probe, double bytes, struct arena *arena);
/* Afterwards no two values, of the specs or of `fixed`, break a constraint of the catalog. */
void fit_to_constraints(struct specs specs, const Probe *probe, struct settings fixed, const Scenario *scenario,
                        struct arena *arena);
