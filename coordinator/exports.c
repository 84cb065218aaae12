#include "coordinator/exports.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/bundle.h"
#include "common/files.h"
#include "common/message.h"
#include "common/thread.h"
#include "coordinator/report/report.h"

enum { EXPORT_LIMIT = 8, UNREAD_US = 60 * G_USEC_PER_SEC, READ_US = 5 * G_USEC_PER_SEC };

struct parcel {
    struct arena *arena;
    uint64_t request;
    const char *dir;
    const char *path;
    const ReportRequest *report;
    const char *bundle_folder;
    int64_t expires_us;
    bool read_to_end;

    pthread_t thread;
    atomic_bool done; /* after which these are set */
    bool made;
    struct report_gist gist;
    struct error error;
};

struct exports {
    char *dir;
    char *folder;
    GPtrArray *all;
};

static void parcel_free(struct parcel *parcel)
{
    pthread_join(parcel->thread, NULL);
    unlink(parcel->path);
    arena_free(parcel->arena);
}

struct exports *exports_new(const char *dir)
{
    struct exports *exports = g_new(struct exports, 1);
    exports->dir = g_strdup(dir);
    exports->folder = g_build_filename(dir, "transfers", "exports", NULL);
    exports->all = g_ptr_array_new_with_free_func((GDestroyNotify)parcel_free);
    struct error err;
    tree_remove(exports->folder, &err);
    return exports;
}

void exports_free(struct exports *exports)
{
    g_ptr_array_unref(exports->all);
    g_free(exports->folder);
    g_free(exports->dir);
    g_free(exports);
}

static bool write_report(struct parcel *parcel)
{
    FILE *file = fopen(parcel->path, "we");
    if (!file)
        return error_errno(&parcel->error, "cannot write %s", parcel->path);
    bool written = report_write(parcel->dir, parcel->report, file, &parcel->gist, &parcel->error);
    return fclose(file) == 0 ? written : error_errno(&parcel->error, "cannot write %s", parcel->path);
}

static void *make(void *argument)
{
    struct parcel *parcel = argument;
    g_autofree char *folder = g_path_get_dirname(parcel->path);
    parcel->made = folder_make(folder, 0777, &parcel->error) &&
                   (parcel->report ? write_report(parcel)
                                   : bundle_pack(parcel->bundle_folder, BUNDLE_WHOLE, parcel->path, &parcel->error));
    parcel->done = true;
    return NULL;
}

static struct parcel *find(const struct exports *exports, uint64_t request)
{
    for (guint i = 0; i < exports->all->len; i++) {
        struct parcel *parcel = exports->all->pdata[i];
        if (parcel->request == request)
            return parcel;
    }
    return NULL;
}

static bool make_room(struct exports *exports)
{
    for (guint i = 0; exports->all->len >= EXPORT_LIMIT && i < exports->all->len; i++)
        if (((struct parcel *)exports->all->pdata[i])->read_to_end)
            g_ptr_array_remove_index(exports->all, i);
    return exports->all->len < EXPORT_LIMIT;
}

void exports_start(struct exports *exports, const Request *request, const char *bundle_folder)
{
    if (find(exports, request->id) || !make_room(exports))
        return;
    struct arena *arena = arena_new();
    struct parcel *parcel = ARENA_NEW(arena, struct parcel);
    parcel->arena = arena;
    parcel->request = request->id;
    parcel->dir = exports->dir;
    parcel->path = arena_printf(arena, "%s/%" PRIu64, exports->folder, request->id);
    parcel->report = bundle_folder ? NULL : message_copy(arena, request->report);
    parcel->bundle_folder = bundle_folder ? arena_strdup(arena, bundle_folder) : NULL;
    parcel->thread = thread_start(make, parcel);
    g_ptr_array_add(exports->all, parcel);
}

void exports_read(struct exports *exports, uint64_t request, uint64_t offset, Answer *answer, struct arena *arena)
{
    struct parcel *parcel = find(exports, request);
    if (!parcel && offset > 0) {
        answer->refusal = "the coordinator no longer has the file; ask again";
        return;
    }
    answer->busy = !parcel || !parcel->done;
    if (!answer->busy && !parcel->made)
        answer->refusal = arena_strdup(arena, parcel->error.message);
    if (!answer->busy && parcel->made) {
        answer->chunk = chunk_read(parcel->path, offset, arena);
        answer->new_failures = parcel->gist.new_failures;
    }
    if (parcel) {
        parcel->read_to_end = !answer->busy && (!answer->chunk || answer->chunk->last);
        parcel->expires_us = g_get_monotonic_time() + (parcel->read_to_end ? READ_US : UNREAD_US);
    }
}

void exports_expire(struct exports *exports)
{
    for (guint i = exports->all->len; i-- > 0;) {
        const struct parcel *parcel = exports->all->pdata[i];
        if (parcel->done && g_get_monotonic_time() > parcel->expires_us)
            g_ptr_array_remove_index(exports->all, i);
    }
}
