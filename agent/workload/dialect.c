#include "agent/workload/dialect.h"

struct dialect dialect_for(const ServerInfo *server)
{
    static struct dialect (*const dialects[])(const ServerInfo *) = {
        [FLAVOR__POSTGRES] = postgres_dialect,
        [FLAVOR__MYSQL] = mysql_dialect,
    };
    return dialects[server->flavor](server);
}

bool gate_open(const struct gate *gate, const ServerInfo *server)
{
    if (server->mariadb ? gate->not_mariadb : server->version < gate->since)
        return false;
    for (size_t i = 0; gate->capability && i < server->n_capabilities; i++)
        if (g_str_equal(server->capabilities[i], gate->capability))
            return true;
    return !gate->capability;
}

const char *pick_word(struct rng *rng, const char *const *words)
{
    return words[rng_below(rng, g_strv_length((char **)words))];
}
