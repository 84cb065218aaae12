#include "agent/vars/probe.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "agent/vars/catalog.h"
#include "agent/vars/dialect.h"
#include "agent/vars/value.h"
#include "common/message.h"

enum { PROBE_FORMAT = 1 };

static char *fingerprint(Flavor flavor, struct arena *arena)
{
    const char *catalog = catalog_text(flavor);
    return arena_printf(arena, "%d-%016" G_GINT64_MODIFIER "x", PROBE_FORMAT, XXH3_64bits(catalog, strlen(catalog)));
}

ProbedVariable *probe_add(Probe *probe, const char *name, const char *value, struct arena *arena)
{
    ProbedVariable *variable = MESSAGE_NEW(arena, probed_variable);
    variable->name = arena_strdup(arena, name);
    variable->value = arena_strdup(arena, value);
    variable->unit = 1;
    ARENA_PUSH(arena, probe, variables, variable);
    return variable;
}

void probe_add_words(ProbedVariable *variable, const char *list, struct arena *arena)
{
    g_auto(GStrv) words = g_strsplit(list ? list : "", ",", -1);
    for (char **word = words; *word; word++)
        ARENA_PUSH(arena, variable, words, arena_strdup(arena, *word));
}

void probe_set_bounds(ProbedVariable *variable, const char *min, const char *max)
{
    variable->bounded = min && max && value_number(FLAVOR__ANY_FLAVOR, min, variable->unit, &variable->min) &&
                        value_number(FLAVOR__ANY_FLAVOR, max, variable->unit, &variable->max) &&
                        variable->min < variable->max;
}

static int by_name(const void *a, const void *b)
{
    return setting_names_compare((*(ProbedVariable *const *)a)->name, (*(ProbedVariable *const *)b)->name);
}

const ProbedVariable *probe_find(const Probe *probe, const char *name)
{
    const ProbedVariable *key = &(ProbedVariable){.name = (char *)name};
    ProbedVariable **found =
        probe->n_variables ? bsearch(&key, probe->variables, probe->n_variables, sizeof key, by_name) : NULL;
    return found ? *found : NULL;
}

static bool listed(const char *value, char *const *words, size_t n_words)
{
    for (size_t i = 0; i < n_words; i++)
        if (values_equal(value, words[i]))
            return true;
    return false;
}

bool probe_accepts(const Probe *probe, const Setting *setting)
{
    const ProbedVariable *variable = probe_find(probe, setting->name);
    if (!variable || value_is_default(setting->value))
        return variable;
    double number;
    bool numeric = value_number(probe->flavor, setting->value, variable->unit, &number);
    if (listed(setting->value, variable->refused, variable->n_refused))
        return false;
    if (variable->bounded)
        return numeric && number >= variable->min && number <= variable->max;
    if (variable->n_words && numeric && probe->flavor == FLAVOR__MYSQL)
        return number >= 0 && number < (double)variable->n_words;
    return !variable->n_words || listed(setting->value, variable->words, variable->n_words);
}

Probe *probe_live(struct db *db, enum value_scope scope, struct arena *arena, struct error *err)
{
    Probe *probe = MESSAGE_NEW(arena, probe);
    probe->flavor = db_flavor(db);
    if (!vars_dialect(probe->flavor)->list(db, scope, probe, arena, err))
        return NULL;
    if (probe->n_variables)
        qsort(probe->variables, probe->n_variables, sizeof *probe->variables, by_name);
    return probe;
}

Probe *probe_run(struct db *db, const ServerInfo *server, struct arena *arena, struct error *err)
{
    const struct vars_dialect *dialect = vars_dialect(server->flavor);
    Probe *probe = probe_live(db, SERVER_VALUES, arena, err);
    if (!probe || (dialect->examine && !dialect->examine(db, server, probe, arena, err))) {
        error_wrap(err, "cannot probe the server's variables");
        return NULL;
    }
    probe->version = server->version;
    probe->fingerprint = fingerprint(probe->flavor, arena);
    return probe;
}

bool probe_save(const Probe *probe, const char *path, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    ProtobufCBinaryData bytes = message_pack(arena, probe);
    GError *cause = NULL;
    return g_file_set_contents(path, (const char *)bytes.data, (gssize)bytes.len, &cause) ||
           error_from_glib(err, cause);
}

Probe *probe_load(const char *path, struct arena *arena)
{
    g_autofree char *bytes = NULL;
    size_t length;
    if (!g_file_get_contents(path, &bytes, &length, NULL))
        return NULL;
    Probe *probe = message_unpack(arena, &probe__descriptor, bytes, length);
    return probe && strcmp(probe->fingerprint, fingerprint(probe->flavor, arena)) == 0 ? probe : NULL;
}
