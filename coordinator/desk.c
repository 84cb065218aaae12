#include "coordinator/desk.h"

#include <inttypes.h>

#include "coordinator/exports.h"
#include "coordinator/triage/triage.h"

enum { WATCHER_LIMIT = 256, QUIET_US = 500000, BUSY_US = 20000 };

struct watcher {
    struct route route;
    uint64_t id;
    WatchRequest request;
    int64_t since_us;
};

struct desk {
    const struct feed *feed;
    struct exports *exports;
    GArray *watchers;
    /* The latest edit of failures, which must not be made again if its request is repeated. */
    uint64_t edit;
    GString *edited;
};

struct desk *desk_new(const char *dir, const struct feed *feed)
{
    struct desk *desk = g_new(struct desk, 1);
    *desk =
        (struct desk){feed, exports_new(dir), g_array_new(FALSE, FALSE, sizeof(struct watcher)), 0, g_string_new(NULL)};
    return desk;
}

void desk_free(struct desk *desk)
{
    g_string_free(desk->edited, TRUE);
    g_array_unref(desk->watchers);
    exports_free(desk->exports);
    g_free(desk);
}

bool desk_writes(const Request *request)
{
    return request->submit || request->cancel || request->drain || request->triage;
}

static bool edit_failures(struct desk *desk, struct scheduler *scheduler, const Request *request, Answer *answer,
                          struct error *err)
{
    if (desk->edit != request->id) {
        desk->edit = 0;
        if (!triage_edit(scheduler_triage(scheduler), request->triage, g_string_truncate(desk->edited, 0), err))
            return false;
    }
    desk->edit = request->id;
    answer->text = desk->edited->str;
    return true;
}

static bool send_file(struct desk *desk, struct scheduler *scheduler, const Request *request, Answer *answer,
                      struct arena *arena, struct error *err)
{
    g_autofree char *folder = NULL;
    if (*request->bundle && !(folder = triage_failure_folder(scheduler_triage(scheduler), request->bundle, err)))
        return false;
    exports_start(desk->exports, request, folder);
    exports_read(desk->exports, request->id, 0, answer, arena);
    return true;
}

static bool carry_out(struct desk *desk, struct scheduler *scheduler, const Request *request, Answer *answer,
                      struct arena *arena, struct error *err)
{
    if (request->submit) {
        answer->cursor = feed_end(desk->feed);
        return (answer->sweep = scheduler_submit(scheduler, request->id, request->submit, err));
    }
    if (request->cancel)
        return scheduler_cancel(scheduler, request->cancel, *request->reason ? request->reason : "cancelled", err);
    if (request->drain)
        return scheduler_drain(scheduler, request->drain, err);
    if (request->triage)
        return edit_failures(desk, scheduler, request, answer, err);
    if (request->report || *request->bundle)
        return send_file(desk, scheduler, request, answer, arena, err);
    if (request->more)
        exports_read(desk->exports, request->more->request, request->more->offset, answer, arena);
    else if (request->status)
        answer->status = scheduler_status(scheduler, 0, true, arena);
    else
        return error_set(err, "the request asks for nothing");
    return true;
}

static void park(struct desk *desk, const struct route *route, const Request *request)
{
    struct watcher watcher = {*route, request->id, *request->watch, g_get_monotonic_time()};
    watcher.request.cursor = watcher.request.cursor ? watcher.request.cursor : feed_end(desk->feed);
    g_array_append_val(desk->watchers, watcher);
}

Answer *desk_answer(struct desk *desk, struct scheduler *scheduler, const struct route *route, const Request *request,
                    struct arena *arena)
{
    Answer *answer = MESSAGE_NEW(arena, answer);
    answer->id = request->id;
    struct error err;
    if (request->watch && desk->watchers->len < WATCHER_LIMIT) {
        park(desk, route, request);
        return NULL;
    }
    if (request->watch)
        answer->refusal = arena_printf(arena, "a coordinator takes at most %d watchers", WATCHER_LIMIT);
    else if (!carry_out(desk, scheduler, request, answer, arena, &err))
        answer->refusal = arena_strdup(arena, err.message);
    return answer;
}

static bool is_due(const struct desk *desk, const struct scheduler *scheduler, const struct watcher *watcher)
{
    const WatchRequest *request = &watcher->request;
    int64_t waited = g_get_monotonic_time() - watcher->since_us;
    return waited >= (request->events && request->cursor != feed_end(desk->feed) ? BUSY_US : QUIET_US) ||
           (request->sweep && !scheduler_is_running(scheduler, request->sweep));
}

Answer *desk_next_due(struct desk *desk, struct scheduler *scheduler, struct route *route, struct arena *arena)
{
    exports_expire(desk->exports);
    for (guint i = 0; i < desk->watchers->len; i++) {
        struct watcher watcher = g_array_index(desk->watchers, struct watcher, i);
        if (!is_due(desk, scheduler, &watcher))
            continue;
        g_array_remove_index_fast(desk->watchers, i);
        *route = watcher.route;
        Answer *answer = MESSAGE_NEW(arena, answer);
        answer->id = watcher.id;
        answer->status = scheduler_status(scheduler, watcher.request.sweep, false, arena);
        if (watcher.request.sweep && !answer->status->n_sweeps)
            answer->refusal = arena_printf(arena, "there is no sweep %" PRIu64, watcher.request.sweep);
        feed_read(desk->feed, &watcher.request, answer, arena);
        return answer;
    }
    return NULL;
}
