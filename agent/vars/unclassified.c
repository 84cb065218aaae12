#include "agent/vars/unclassified.h"

#include "agent/vars/pool_parts.h"
#include "common/embedded.h"
#include "common/yaml_message.h"

static const char *reason_for(const char *name, Exclusion *const *exclusions, size_t n_exclusions)
{
    g_autofree char *folded = g_ascii_strdown(name, -1);
    for (size_t i = 0; i < n_exclusions; i++)
        for (size_t j = 0; j < exclusions[i]->n_patterns; j++)
            if (g_pattern_match_simple(exclusions[i]->patterns[j], folded))
                return exclusions[i]->name;
    return NULL;
}

struct strangers find_strangers(const Probe *probe, const Variables *own, struct arena *arena)
{
    static const char path[] = "vars/catalog/excluded.yaml";
    struct error err;
    const Exclusions *file =
        yaml_message_parse(arena, &exclusions__descriptor, path, embedded_text(agent_files, path), NULL, &err);
    if (!file)
        g_error("%s", err.message);

    const struct pool *catalog = pool_preset(probe->flavor, TIER__DISRUPTIVE, arena);
    struct strangers strangers = {0};
    for (size_t i = 0; i < probe->n_variables; i++) {
        const ProbedVariable *variable = probe->variables[i];
        if (!variable->n_mechanisms || pool_find(catalog, variable->name) ||
            (own && specs_find((struct specs){own->extend, own->n_extend}, variable->name)))
            continue;
        const char *reason = probe->flavor == FLAVOR__MYSQL
                                 ? reason_for(variable->name, file->mysql, file->n_mysql)
                                 : reason_for(variable->name, file->postgres, file->n_postgres);
        ARENA_PUSH(arena, &strangers, items, ((struct stranger){variable, reason}));
    }
    return strangers;
}
