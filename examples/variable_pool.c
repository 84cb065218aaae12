/* Builds a pool of PostgreSQL variables, and prints a startup roll and a toggle. */
#include <stdio.h>

#include "agent/vars/pool.h"
#include "common/message.h"

int main(void)
{
    g_autoptr(Arena) arena = arena_new();
    struct error err;

    VariableSpec *cache = MESSAGE_NEW(arena, variable_spec);
    cache->name = "my_ext.cache_size";
    cache->flavor = FLAVOR__POSTGRES;
    cache->range = &(IntegerRange){.min = 1, .max = 8, .step = 16, .suffix = "MB"};
    ARENA_PUSH(arena, cache, mechanisms, MECHANISM__RELOAD);
    ARENA_PUSH(arena, cache, mechanisms, MECHANISM__STARTUP);

    const struct pool *preset = pool_preset(FLAVOR__POSTGRES, TIER__SAFE, arena);
    const struct pool *own = pool_extend(NULL, &cache, 1, arena, &err);
    const struct pool *rest = own ? pool_remove(preset, "jit", arena, &err) : NULL;
    const struct pool *pool = rest ? pool_concat(rest, own, arena, &err) : NULL;
    if (!pool) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }

    struct settings roll = pool_roll_startup(pool, 42, 0, 5, arena);
    for (size_t i = 0; i < roll.n_items; i++)
        puts(setting_config_line(FLAVOR__POSTGRES, roll.items[i], arena));

    struct rng rng = rng_stream(42, "example");
    struct toggle_sql sql = toggle_sql(FLAVOR__POSTGRES, pool_draw_toggle(own, MECHANISM__RELOAD, &rng, arena), arena);
    for (size_t i = 0; i < sql.count; i++)
        printf("%s;\n", sql.statements[i]);
    return 0;
}
