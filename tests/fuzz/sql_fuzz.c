/* A user's SQL file. A statement is never empty. */
#include "cli/sql_split.h"
#include "fuzz.h"

void fuzz_one(const char *text, size_t size, struct arena *arena)
{
    const char *path = fuzz_file(text, size, arena);
    for (Flavor flavor = FLAVOR__ANY_FLAVOR; flavor <= FLAVOR__MYSQL; flavor++) {
        struct sql_statements statements = {0};
        struct error err;
        if (sql_split_file(path, flavor, &statements, arena, &err))
            for (size_t i = 0; i < statements.n_items; i++)
                g_assert(*statements.items[i]);
    }
}
