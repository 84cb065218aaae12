/* What variables one build has, and which values they take. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/variables.pb-c.h"

struct db;

/* Asks a server that has no roll. It sets variables to try them, so stop the server afterwards. */
Probe *probe_run(struct db *db, const ServerInfo *server, struct arena *arena, struct error *err);
bool probe_save(const Probe *probe, const char *path, struct error *err);
/* NULL if the file is missing or damaged, or was made with another catalog: probe again. */
Probe *probe_load(const char *path, struct arena *arena);

/* NULL if the build lacks it. */
const ProbedVariable *probe_find(const Probe *probe, const char *name);
/* Whether the build has the variable, and takes the value as far as the probe can tell. */
bool probe_accepts(const Probe *probe, const Setting *setting);
