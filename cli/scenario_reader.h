/* From a built-in name or a file, and any overlays, to scenarios that are ready to run. */
#pragma once

#include "common/yaml_message.h"
#include "proto/scenario.pb-c.h"

struct scenarios {
    Scenario **items;
    size_t n_items;
};

/* The names of the built-in scenarios, in order; ends with NULL. */
const char **scenario_builtin_names(struct arena *arena);
/* Its YAML, or NULL with the near miss in `err`. */
const char *scenario_builtin_text(const char *name, struct arena *arena, struct error *err);

/* `name` is a built-in scenario, "all" or a file. `overlays` holds files, and ends with NULL. */
bool scenarios_read(const char *name, char *const *overlays, struct scenarios *scenarios, struct origins *origins,
                    struct arena *arena, struct error *err);
/* Asks every part whether it can do what the scenario says. The error names the file and the line. */
bool scenario_validate(const Scenario *scenario, const struct origins *origins, struct error *err);

/* Calls `visit` for each step of the scenario, the nested ones too. */
void scenario_visit_steps(const Scenario *scenario, void (*visit)(Step *step, void *data), void *data);
