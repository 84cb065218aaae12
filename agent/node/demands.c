#include "agent/node/demands.h"

bool step_applies(const Step *step, Flavor flavor)
{
    return step->flavor == FLAVOR__ANY_FLAVOR || flavor == FLAVOR__ANY_FLAVOR || step->flavor == flavor;
}

bool steps_walk(Step *const *steps, size_t n_steps, Flavor flavor, bool (*visit)(const Step *step, void *data),
                void *data)
{
    for (size_t i = 0; i < n_steps; i++) {
        const Step *step = steps[i];
        if (!step_applies(step, flavor))
            continue;
        if (!visit(step, data) || !steps_walk(step->steps, step->n_steps, flavor, visit, data) ||
            !steps_walk(step->one_of, step->n_one_of, flavor, visit, data) ||
            (step->workload && !steps_walk(step->workload->during, step->workload->n_during, flavor, visit, data)))
            return false;
    }
    return true;
}

struct survey {
    struct demands demands;
    struct arena *arena;
};

static bool is_immediate(const StopStep *stop)
{
    return stop && stop->mode == STOP_STEP__MODE__IMMEDIATE;
}

static bool add_step(const Step *step, void *data)
{
    struct survey *survey = data;
    struct demands *demands = &survey->demands;
    demands->kills |= step->kill || *step->promote || is_immediate(step->stop) || is_immediate(step->restart) ||
                      (step->start && step->start->interrupted);
    demands->process_kills |= step->kill && *step->kill->process;
    demands->promotions |= *step->promote != '\0';
    demands->rejoins |= *step->rejoin != '\0';
    demands->backups |= step->backup != NULL;
    demands->incremental |= step->backup && step->backup->incremental;
    demands->marks |= *step->mark != '\0';
    demands->restores |= step->restore != NULL;
    if (step->set)
        demands->set = settings_merge(demands->set, SETTINGS_OF(step->set, config), survey->arena);
    return true;
}

struct demands demands_of(const Scenario *scenario, Flavor flavor, struct arena *arena)
{
    struct survey survey = {.demands.nodes = (uint32_t)scenario->n_nodes, .arena = arena};
    for (size_t i = 0; i < scenario->n_nodes; i++) {
        const NodeSpec *node = scenario->nodes[i];
        survey.demands.replicas |= *node->replicates != '\0';
        survey.demands.subscribers |= node->logical;
        survey.demands.synchronous += node->synchronous ? 1 : 0;
    }
    for (size_t i = 0; i < scenario->n_workers; i++)
        survey.demands.workers += scenario->workers[i]->count;
    steps_walk(scenario->steps, scenario->n_steps, flavor, add_step, &survey);
    return survey.demands;
}
