/* The SWEEP options, which `run` and `submit` share. */
#pragma once

#include "cli/command.h"
#include "proto/fleet.pb-c.h"

/* Adds them to the command's options. Call it before `command_parse`. */
struct sweep_options *sweep_options_new(struct invocation *call);

/* After `command_parse`: reads the scenario (NULL is the default one), the overlays and the rules, applies the options
 * and checks the result. NULL is STATUS_USAGE. */
SweepRequest *sweep_options_finish(const struct sweep_options *options, const char *scenario, struct invocation *call);
/* Where the parts of those scenarios were written. */
const struct origins *sweep_options_origins(const struct sweep_options *options);
