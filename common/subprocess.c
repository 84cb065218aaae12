#include "common/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_KEPT = 1024 * 1024, OUTPUT_QUOTED = 1000, SIGNALLED = 128 };

static int spawn(const struct subprocess_options *options, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, options->input ? options->input : "/dev/null", O_RDONLY,
                                     0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, options->folder ? options->folder : ".");

    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    int failure = posix_spawnp(pid, options->argv[0], &actions, &attributes, (char *const *)options->argv,
                               options->environment ? (char *const *)options->environment : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool subprocess_start(const struct subprocess_options *options, struct subprocess *child, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, "cannot run %s", options->argv[0]);
    int failure = spawn(options, ends[1], &child->pid);
    close(ends[1]);
    if (!failure && (child->exited = pidfd_open(child->pid, 0)) < 0) {
        failure = errno;
        kill(child->pid, SIGKILL);
        waitpid(child->pid, NULL, 0);
    }
    if (failure) {
        close(ends[0]);
        return error_set(err, "cannot run %s: %s", options->argv[0], g_strerror(failure));
    }
    child->output = ends[0];
    return true;
}

int subprocess_finish(struct subprocess *child)
{
    int status = 0;
    close(child->output);
    TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    close(child->exited);
    return status;
}

/* Reads until the child has ended and said all. False if the time ran out first. */
static bool collect(const struct subprocess *child, double timeout_s, GString *output)
{
    gint64 deadline = g_get_monotonic_time() + (gint64)(timeout_s * G_USEC_PER_SEC);
    struct pollfd watched[] = {{child->output, POLLIN, 0}, {child->exited, POLLIN, 0}};
    for (;;) {
        gint64 left_ms = (deadline - g_get_monotonic_time()) / 1000;
        if (timeout_s > 0 && left_ms <= 0)
            return false;
        if (poll(watched, G_N_ELEMENTS(watched), timeout_s > 0 ? (int)MIN(left_ms, G_MAXINT) : -1) <= 0)
            continue;
        if (!watched[0].revents)
            return true;
        char block[16384];
        ssize_t length = read(child->output, block, sizeof block);
        if (length <= 0)
            watched[0].fd = -1;
        g_string_append_len(output, block, MAX(length, 0));
        if (output->len > 2 * OUTPUT_KEPT)
            g_string_erase(output, 0, OUTPUT_KEPT);
    }
}

bool subprocess_run(const struct subprocess_options *options, struct subprocess_result *result, struct arena *arena,
                    struct error *err)
{
    struct subprocess child;
    if (!subprocess_start(options, &child, err))
        return false;
    g_autoptr(GString) output = g_string_new(NULL);
    bool in_time = collect(&child, options->timeout_s, output);
    if (!in_time)
        kill(-child.pid, SIGKILL);
    int status = subprocess_finish(&child);
    result->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
    result->output = arena_strdup(arena, output->str + output->len - MIN(output->len, OUTPUT_KEPT));
    return in_time || error_set(err, "%s did not end within %g s", options->argv[0], options->timeout_s);
}

char *subprocess_output(const struct subprocess_options *options, struct arena *arena, struct error *err)
{
    struct subprocess_result result;
    if (!subprocess_run(options, &result, arena, err))
        return NULL;
    if (result.status == 0)
        return result.output;
    size_t length = strlen(g_strchomp(result.output));
    error_set(err, "%s ended with status %d: %s", options->argv[0], result.status,
              g_strdelimit(result.output + length - MIN(length, OUTPUT_QUOTED), "\n", ' '));
    return NULL;
}

static void add_children(GArray *family, pid_t parent)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", parent);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *path = g_build_filename(folder, thread, "children", NULL);
        g_autofree char *list = NULL;
        if (!g_file_get_contents(path, &list, NULL, NULL))
            continue;
        char *next = list;
        for (pid_t child; (child = (pid_t)strtol(next, &next, 10)) > 0;)
            g_array_append_val(family, child);
    }
}

GArray *subprocess_family(pid_t root)
{
    GArray *family = g_array_new(false, false, sizeof(pid_t));
    g_array_append_val(family, root);
    for (guint i = 0; i < family->len; i++)
        add_children(family, g_array_index(family, pid_t, i));
    return family;
}
