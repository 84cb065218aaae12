#include "agent/check/counter_model.h"

bool counter_model_admits(const struct counter_model *model, const Increment *increment)
{
    if (!increment->creates && increment->n_amounts != increment->n_keys)
        return false;
    for (size_t i = 0; i < increment->n_keys; i++) {
        int64_t key = increment->keys[i];
        if (key < 0 || key >= MAX_COUNTERS)
            return false;
        if (!increment->creates &&
            (increment->amounts[i] <= 0 || increment->amounts[i] > MAX_INCREMENT || !model->counters[key].exists))
            return false;
    }
    return true;
}

void counter_model_add(struct counter_model *model, const Increment *increment, enum certainty certainty)
{
    model->made_at_risk |= increment->creates && certainty == COMMIT_AT_RISK;
    for (size_t i = 0; i < increment->n_keys; i++) {
        struct counter *counter = &model->counters[increment->keys[i]];
        if (increment->creates) {
            *counter = (struct counter){.exists = certainty != COMMIT_IN_DOUBT};
        } else if (certainty == COMMIT_IN_DOUBT) {
            counter->in_doubt += increment->amounts[i];
        } else {
            counter->acknowledged += increment->amounts[i];
            counter->at_risk += certainty == COMMIT_AT_RISK ? increment->amounts[i] : 0;
        }
    }
}

enum counter_verdict counter_model_settle(struct counter_model *model, int64_t key, int64_t value)
{
    struct counter was = model->counters[key];
    /* What is at risk may still be only in memory, and so may a commit that had no answer. */
    int64_t at_risk = was.at_risk + (value > was.acknowledged ? value - was.acknowledged : 0);
    model->counters[key] = (struct counter){.exists = value != NO_COUNTER, .acknowledged = value, .at_risk = at_risk};
    if (value > was.acknowledged + was.in_doubt)
        return COUNTER_ABOVE;
    if (value >= was.acknowledged)
        return COUNTER_RIGHT;
    bool within_risk = value != NO_COUNTER && value >= was.acknowledged - was.at_risk;
    return within_risk || model->made_at_risk ? COUNTER_BELOW_BY_RISK : COUNTER_BELOW;
}
