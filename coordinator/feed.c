#include "coordinator/feed.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/event.h"
#include "common/files.h"

enum { WINDOW_BYTES = 8 << 20, ANSWER_BYTES = 256 << 10, ITEM_OVERHEAD = 128 };

struct item {
    uint64_t sweep;
    uint64_t trial;
    char *agent;
    size_t length;
    char text[];
};

struct feed {
    char *dir;
    GQueue items;
    size_t bytes;
    uint64_t first; /* the cursor of the oldest item */
    uint64_t end;   /* items from here on are not committed */
};

struct feed *feed_new(const char *dir)
{
    struct feed *feed = g_new0(struct feed, 1);
    feed->dir = g_strdup(dir);
    /* Above any cursor from before a restart. */
    feed->first = feed->end = (uint64_t)g_get_real_time();
    return feed;
}

static void drop(struct feed *feed, struct item *item)
{
    feed->bytes -= item->length + ITEM_OVERHEAD;
    g_free(item->agent);
    g_free(item);
}

void feed_free(struct feed *feed)
{
    while (feed->items.length)
        drop(feed, g_queue_pop_head(&feed->items));
    g_free(feed->dir);
    g_free(feed);
}

/* Writing at the offset that the store has makes it harmless to write the same lines again after a crash. */
static bool write_log(const struct feed *feed, const struct trial_lines *lines, struct error *err)
{
    g_autofree char *folder = g_strdup_printf("%s/trials/%" PRIu64, feed->dir, lines->trial);
    g_autofree char *path = g_strconcat(folder, "/events.log", NULL);
    if (lines->offset == 0 && mkdir(folder, 0777) != 0 && errno != EEXIST && !folder_make(folder, 0777, err))
        return false;
    int file = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file < 0)
        return errno == ENOENT /* a user has deleted the folder */ || error_errno(err, "cannot write %s", path);
    errno = ENOSPC; /* what a short write means */
    bool written =
        pwrite(file, lines->text->str, lines->text->len, (off_t)lines->offset) == (ssize_t)lines->text->len ||
        error_errno(err, "cannot write %s", path);
    close(file);
    return written;
}

bool feed_add(struct feed *feed, const struct trial_lines *lines, struct error *err)
{
    struct item *item = g_malloc(sizeof *item + lines->text->len + 1);
    *item = (struct item){lines->sweep, lines->trial, g_strdup(lines->agent), lines->text->len};
    memcpy(item->text, lines->text->str, item->length + 1);
    g_queue_push_tail(&feed->items, item);
    feed->bytes += item->length + ITEM_OVERHEAD;
    return write_log(feed, lines, err);
}

void feed_settle(struct feed *feed, bool committed)
{
    while (!committed && feed->first + feed->items.length > feed->end)
        drop(feed, g_queue_pop_tail(&feed->items));
    feed->end = feed->first + feed->items.length;
    for (; feed->bytes > WINDOW_BYTES; feed->first++)
        drop(feed, g_queue_pop_head(&feed->items));
}

uint64_t feed_end(const struct feed *feed)
{
    return feed->end;
}

static void print_with_source(GString *out, const struct item *item)
{
    g_autoptr(GString) source = g_string_new(NULL);
    g_string_printf(source, " sweep=%" PRIu64 " trial=%" PRIu64, item->sweep, item->trial);
    event_print_field(source, "agent", item->agent);
    for (const char *line = item->text, *end; (end = strchr(line, '\n')); line = end + 1) {
        g_string_append_len(out, line, end - line);
        g_string_append_c(g_string_append(out, source->str), '\n');
    }
}

void feed_read(const struct feed *feed, const WatchRequest *request, Answer *answer, struct arena *arena)
{
    answer->cursor = request->cursor && request->events ? CLAMP(request->cursor, feed->first, feed->end) : feed->end;
    answer->skipped = request->events && request->cursor && request->cursor < feed->first;
    g_autoptr(GString) text = g_string_new(NULL);
    const GList *next = g_queue_peek_nth_link((GQueue *)&feed->items, (guint)(answer->cursor - feed->first));
    for (; next && text->len < ANSWER_BYTES; next = next->next, answer->cursor++) {
        const struct item *item = next->data;
        if (request->sweep && item->sweep != request->sweep)
            continue;
        if (request->plain)
            g_string_append(text, item->text);
        else
            print_with_source(text, item);
    }
    answer->text = arena_strndup(arena, text->str, text->len);
}
