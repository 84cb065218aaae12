#include "agent/workload/features.h"

#include "common/suggest.h"

const struct feature_info feature_infos[FEATURE_COUNT] = {{"", 100, ""},
#define FEATURE_INFO(constant, name, percent, meaning) {name, percent, meaning},
                                                          FEATURES(FEATURE_INFO)};

static enum feature feature_named(const char *name)
{
    for (enum feature feature = FEATURE_NONE + 1; feature < FEATURE_COUNT; feature++)
        if (g_ascii_strcasecmp(feature_infos[feature].name, name) == 0)
            return feature;
    return FEATURE_NONE;
}

bool features_validate(char *const *names, size_t n_names, struct error *err)
{
    const char *known[FEATURE_COUNT];
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        known[i] = feature_infos[i].name;
    for (size_t i = 0; i < n_names; i++)
        if (feature_named(names[i]) == FEATURE_NONE)
            return suggest_refuse(err, "feature", names[i], known + 1, FEATURE_COUNT - 1);
    return true;
}

void features_draw(bool on[FEATURE_COUNT], uint64_t seed, uint32_t epoch, const Shape *shape)
{
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        struct rng rng = rng_stream(seed, "epoch-%u/feature-%s", epoch, feature_infos[i].name);
        on[i] = rng_percent(&rng, feature_infos[i].percent);
    }
    for (size_t i = 0; shape && i < shape->n_focus; i++)
        on[feature_named(shape->focus[i])] = true;
    for (size_t i = 0; shape && i < shape->n_without; i++)
        on[feature_named(shape->without[i])] = false;
    on[FEATURE_NONE] = true;
}
