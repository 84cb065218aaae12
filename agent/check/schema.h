/* The server's catalog has the workers' objects that the plan made and did not drop, and no others. */
#pragma once

#include "agent/executor/session.h"

/* `primary` is connected to the primary, and no worker runs. */
void schema_check(struct session *primary);
