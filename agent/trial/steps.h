/* Runs a scenario's steps. What goes wrong goes to the recorder. */
#pragma once

#include "agent/node/cluster.h"
#include "common/random.h"

struct stage {
    struct cluster *cluster;
    struct executor *executor;
    struct recorder *recorder;
    struct arena *arena; /* outlives the executor, whose journal points at steps */
    Flavor flavor;
    struct rng rng;
    bool replaying;
    bool under_load;
    bool stepped; /* some step has begun */
};

/* Until they end, or the trial halts. */
void steps_run(struct stage *stage, Step *const *steps, size_t n_steps);
/* One step that acts on nodes, as a journal has it. */
void step_act(struct stage *stage, const Step *step);

/* The name of the first verb of `step` past `skip` others, or NULL. */
const char *step_verb(const Step *step, size_t skip);
/* The name of the node that it acts on, which may be empty; or NULL. */
const char *step_node(const Step *step);
/* KILL for an empty name; 0 for one that a step cannot send. */
int step_signal(const char *name);
