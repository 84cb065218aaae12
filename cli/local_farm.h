/* A coordinator and an agent on threads of this process, with keys and a socket that nobody else knows. */
#pragma once

#include "agent/agent.h"
#include "cli/remote.h"

/* `agent` needs no URL and no key. Its folder is the coordinator's too. */
struct local_farm *local_farm_start(const struct agent_options *agent, struct error *err);
struct remote *local_farm_remote(const struct local_farm *farm);
/* Whether its agent has given up. */
bool local_farm_broken(const struct local_farm *farm);
/* Returns once no trial is left. False if the agent had failed. */
bool local_farm_stop(struct local_farm *farm, struct error *err);
