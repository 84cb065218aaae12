#include "cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/duration.h"

/* In a pipe: the least time between lines, and the most. */
enum { SOON_US = 2 * G_USEC_PER_SEC, AT_LATEST_US = 30 * G_USEC_PER_SEC };

static uint64_t ended(const SweepStatus *sweep)
{
    return sweep->passed + sweep->failed + sweep->inconclusive + sweep->errors;
}

static void add_count(GString *out, const char *separator, uint64_t count, const char *what)
{
    if (count)
        g_string_append_printf(out, "%s%" PRIu64 " %s", separator, count, what);
}

void progress_describe(GString *out, const SweepStatus *sweep)
{
    g_string_append_printf(out, "%" PRIu64, ended(sweep));
    if (sweep->planned)
        g_string_append_printf(out, "/%" PRIu64, sweep->planned);
    g_string_append_printf(out, " trials: %" PRIu64 " pass", sweep->passed);
    add_count(out, ", ", sweep->failed, "fail");
    add_count(out, ", ", sweep->inconclusive, "inconclusive");
    add_count(out, ", ", sweep->errors, "error");
    add_count(out, "; ", sweep->new_failures, sweep->new_failures == 1 ? "new failure" : "new failures");
    if (sweep->state == SWEEP_STATE__RUNNING && sweep->remaining_ms >= 1000)
        g_string_append_printf(out, "; ETA %s", duration_format(sweep->remaining_ms / 1000 * 1000).text);
    add_count(out, "; ", sweep->running, "running");
    add_count(out, "; ", sweep->tasks, "to reduce or replay");
    add_count(out, "; ", sweep->statements * 1000 / MAX(sweep->elapsed_ms, 1), "statements/s");
}

void progress_clear(struct progress *progress)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = false;
}

static bool line_is_due(const struct progress *progress, const SweepStatus *sweep)
{
    int64_t quiet = g_get_monotonic_time() - progress->printed_us;
    return sweep->state != SWEEP_STATE__RUNNING || sweep->new_failures != progress->printed_failures ||
           quiet >= (ended(sweep) != progress->printed_ended ? SOON_US : AT_LATEST_US);
}

void progress_show(struct progress *progress, const SweepStatus *sweep)
{
    progress_clear(progress);
    guint note_hash = g_str_hash(sweep->note);
    /* For a moment after a sweep is submitted, its agents may still be connecting. */
    if (note_hash != progress->note_hash && (sweep->elapsed_ms >= 1000 || sweep->stuck)) {
        progress->note_hash = note_hash;
        if (*sweep->note && sweep->state == SWEEP_STATE__RUNNING)
            fprintf(stderr, "sweep %" PRIu64 ": %s\n", sweep->id, sweep->note);
    }
    g_autoptr(GString) line = g_string_new(NULL);
    progress_describe(line, sweep);
    struct winsize terminal;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && g_strcmp0(g_getenv("TERM"), "dumb") != 0) {
        progress->drawn = sweep->state == SWEEP_STATE__RUNNING;
        if (progress->drawn)
            fprintf(stderr, "%.*s", terminal.ws_col ? terminal.ws_col - 1 : (int)line->len, line->str);
    } else if (line_is_due(progress, sweep)) {
        fprintf(stderr, "[%s] %s\n", duration_format(sweep->elapsed_ms).text, line->str);
        progress->printed_us = g_get_monotonic_time();
        progress->printed_ended = ended(sweep);
        progress->printed_failures = sweep->new_failures;
    }
}

enum exit_status progress_exit_status(const SweepStatus *sweep, struct error *err)
{
    if (sweep->new_failures)
        return STATUS_FOUND;
    if (sweep->state != SWEEP_STATE__DONE)
        error_set(err, "sweep %" PRIu64 " did not finish: %s", sweep->id, sweep->note);
    else if (sweep->errors)
        error_set(err, "%" PRIu64 " of %" PRIu64 " trials ended in an error of the host's or of Squall's",
                  sweep->errors, ended(sweep));
    else if (!sweep->passed && !sweep->failed)
        error_set(err, "no trial gave a verdict");
    else
        return STATUS_CLEAN;
    return STATUS_UNABLE;
}
