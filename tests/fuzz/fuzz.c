#include "fuzz.h"

#include <string.h>

#include "common/files.h"

static char *folder;

const char *fuzz_folder(void)
{
    folder = folder ? folder : g_dir_make_tmp("squall-fuzz-XXXXXX", NULL);
    g_assert(folder);
    return folder;
}

const char *fuzz_file(const char *text, size_t size, struct arena *arena)
{
    const char *path = arena_printf(arena, "%s/input", fuzz_folder());
    g_assert(g_file_set_contents_full(path, text, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(Arena) arena = arena_new();
    /* Not in the arena, where a sanitizer could not see a read past its end. */
    g_autofree char *text = g_malloc0(size + 1);
    memcpy(text, bytes, size);
    fuzz_one(text, size, arena);

    struct error err;
    g_assert(!folder || tree_remove(folder, &err));
    g_clear_pointer(&folder, g_free);
    return 0;
}
