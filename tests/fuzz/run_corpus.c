/* Runs a fuzz target on each file in a folder, without libFuzzer. */
#include <stdio.h>

#include "common/files.h"
#include "fuzz.h"

static void run_input(const char *path, const struct stat *status G_GNUC_UNUSED, void *count)
{
    g_autofree char *bytes = NULL;
    size_t size;
    g_assert(g_file_get_contents(path, &bytes, &size, NULL));
    fprintf(stderr, "%s\n", path);
    LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    ++*(size_t *)count;
}

int main(int argc, char **argv)
{
    size_t count = 0;
    if (argc == 2)
        tree_walk(argv[1], run_input, &count);
    return count == 0;
}
