/* Findings for tests, written as YAML. */
#pragma once

#include "common/arena.h"
#include "proto/record.pb-c.h"

Finding *finding_from(struct arena *arena, const char *yaml);
