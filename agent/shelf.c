#include "agent/shelf.h"

#include <unistd.h>

#include "common/files.h"

struct kept {
    uint64_t bytes;
    char folder[];
};

struct shelf {
    uint64_t quota, bytes;
    GQueue plain, precious; /* oldest first */
};

struct shelf *shelf_new(uint64_t quota_bytes)
{
    struct shelf *shelf = g_new0(struct shelf, 1);
    shelf->quota = quota_bytes;
    return shelf;
}

void shelf_free(struct shelf *shelf)
{
    g_queue_clear_full(&shelf->plain, g_free);
    g_queue_clear_full(&shelf->precious, g_free);
    g_free(shelf);
}

void shelf_clear_trial(const char *trial_folder)
{
    static const char *const parts[] = {"logs", "kept", "bundles"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *path = g_build_filename(trial_folder, parts[i], NULL);
        struct error err;
        tree_remove(path, &err);
    }
    rmdir(trial_folder);
}

bool shelf_evict(struct shelf *shelf)
{
    g_autofree struct kept *oldest = g_queue_pop_head(shelf->plain.length ? &shelf->plain : &shelf->precious);
    if (!oldest)
        return false;
    shelf_clear_trial(oldest->folder);
    shelf->bytes -= oldest->bytes;
    return true;
}

void shelf_put(struct shelf *shelf, const char *trial_folder, bool precious)
{
    size_t size = strlen(trial_folder) + 1;
    struct kept *kept = g_malloc(sizeof *kept + size);
    memcpy(kept->folder, trial_folder, size);
    shelf->bytes += kept->bytes = tree_size(trial_folder);
    g_queue_push_tail(precious ? &shelf->precious : &shelf->plain, kept);
    while (shelf->bytes > shelf->quota && shelf_evict(shelf))
        continue;
}

static int by_number(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

void shelf_adopt(struct shelf *shelf, const char *folder)
{
    g_autoptr(GDir) trials = g_dir_open(folder, 0, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; trials && (name = g_dir_read_name(trials));)
        if (!name[strspn(name, G_CSET_DIGITS ".")])
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, by_number);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *kept = g_build_filename(paths->pdata[i], "kept", NULL);
        shelf_put(shelf, paths->pdata[i], access(kept, F_OK) == 0);
    }
}
