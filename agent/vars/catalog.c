#include "agent/vars/catalog.h"

#include <pthread.h>

#include "agent/vars/spec.h"
#include "common/embedded.h"
#include "common/yaml_message.h"

static const char *const paths[] = {
    [FLAVOR__POSTGRES] = "vars/catalog/postgres.yaml",
    [FLAVOR__MYSQL] = "vars/catalog/mysql.yaml",
};

const char *catalog_text(Flavor flavor)
{
    return flavor == FLAVOR__POSTGRES || flavor == FLAVOR__MYSQL ? embedded_text(agent_files, paths[flavor]) : "";
}

static void inherit(VariableSpec *spec, const VariableSpec *common)
{
    spec->tier = spec->tier ? spec->tier : common->tier;
    spec->weight = spec->weight ? spec->weight : common->weight;
    spec->neutral |= common->neutral;
    spec->shared |= common->shared;
    if (!spec->n_mechanisms) {
        spec->mechanisms = common->mechanisms;
        spec->n_mechanisms = common->n_mechanisms;
    }
    if (!spec->n_choices && !spec->range && !spec->bool_) {
        spec->choices = common->choices;
        spec->n_choices = common->n_choices;
        spec->flips = common->flips;
        spec->n_flips = common->n_flips;
    }
}

static void read_catalog(struct catalog *catalog, Flavor flavor, struct arena *arena)
{
    struct error err;
    catalog->file = yaml_message_parse(arena, &catalog__descriptor, paths[flavor], catalog_text(flavor), NULL, &err);
    if (!catalog->file)
        g_error("%s", err.message);
    for (size_t i = 0; i < catalog->file->n_sections; i++) {
        const CatalogSection *section = catalog->file->sections[i];
        for (size_t j = 0; j < section->n_variables; j++) {
            section->variables[j]->flavor = flavor;
            inherit(section->variables[j], section->common);
            VariableSpec *spec = spec_normalize(section->variables[j], arena, &err);
            if (!spec)
                g_error("%s: %s", paths[flavor], err.message);
            ARENA_PUSH(arena, catalog, specs, spec);
        }
    }
}

const struct catalog *catalog_of(Flavor flavor)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct arena *arena;
    static struct catalog catalogs[G_N_ELEMENTS(paths)];

    pthread_mutex_lock(&lock);
    if (!arena)
        arena = arena_new();
    if (!catalogs[flavor].file)
        read_catalog(&catalogs[flavor], flavor, arena);
    pthread_mutex_unlock(&lock);
    return &catalogs[flavor];
}
