#include "agent/slot.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sysexits.h>
#include <unistd.h>

#include "agent/leftovers.h"
#include "agent/reduce/reduce.h"
#include "agent/spool.h"
#include "agent/trial/trial.h"
#include "common/bundle.h"
#include "common/envelope.h"
#include "common/files.h"
#include "common/message.h"

/* Enough for a failure that shows one time in three to be seen on the baseline 19 times in 20. */
enum { BASELINE_REPLAYS = 8, BASELINE_S = 120, SIGNALLED = 128 };

struct slot {
    struct arena *arena;
    const Assignment *assignment;
    int spool;
};

static size_t list_length(char **list)
{
    return list ? g_strv_length(list) : 0;
}

Assignment *slot_assignment(const Lease *lease, const struct trial_host *host, struct arena *arena)
{
    Assignment *assignment = MESSAGE_NEW(arena, assignment);
    assignment->format = SLOT_FORMAT;
    assignment->lease = (Lease *)lease;
    for (size_t i = 0; i < host->installs.n_items; i++) {
        const struct install *install = host->installs.items[i];
        SlotInstall *copy = MESSAGE_NEW(arena, slot_install);
        copy->name = (char *)install->name;
        copy->folder = (char *)install->folder;
        copy->program = (char *)install->program;
        copy->server = install->server;
        copy->stamp = install->stamp;
        ARENA_PUSH(arena, assignment, installs, copy);
    }
    assignment->n_wrapper = list_length(assignment->wrapper = host->wrapper);
    assignment->n_programs = list_length(assignment->programs = host->programs);
    assignment->n_environment = list_length(assignment->environment = host->environment);
    assignment->time_scale = host->time_scale;
    return assignment;
}

Assignment *slot_read_assignment(const char *state_folder, struct arena *arena, struct error *err)
{
    size_t length = 0;
    const char *bytes = file_read(arena_printf(arena, "%s/" SLOT_ASSIGNMENT, state_folder), &length, arena, err);
    Assignment *assignment = bytes ? message_unpack(arena, &assignment__descriptor, bytes, length) : NULL;
    if (assignment && assignment->format == SLOT_FORMAT && assignment->lease)
        return assignment;
    error_set(err, "%s holds no lease of format %d", state_folder, SLOT_FORMAT);
    return NULL;
}

bool slot_start(const char *state_folder, struct keeper *keeper, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(err, "cannot start a trial");
    /* This leads to the running program even after an upgrade has replaced its file. */
    char *argv[] = {"/proc/self/exe", "squall", "slot", (char *)state_folder, NULL};
    GSpawnFlags flags = G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    GError *cause = NULL;
    bool started = g_spawn_async_with_fds(NULL, argv, NULL, flags, NULL, NULL, &keeper->pid, ends[1], -1, -1, &cause);
    close(ends[1]);
    if (!started) {
        close(ends[0]);
        return error_from_glib(err, cause);
    }
    keeper->lifeline = ends[0];
    return true;
}

const char *slot_trouble(int status, struct arena *arena)
{
    if (status == 0 || status == SIGNALLED + SIGKILL || status == SIGNALLED + SIGTERM)
        return NULL;
    if (status == EX_IOERR)
        return "the agent's spool cannot be written; its disk may be full";
    return status > SIGNALLED
               ? arena_printf(arena, "Squall's own process died of SIG%s", sigabbrev_np(status - SIGNALLED))
               : arena_printf(arena, "Squall's own process ended with status %d", status);
}

static void append(const struct slot *slot, const SpoolEntry *entry)
{
    struct error err;
    if (!spool_append(slot->spool, entry, &err)) {
        fprintf(stderr, "squall: %s\n", err.message);
        _exit(EX_IOERR);
    }
    send(STDIN_FILENO, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void sink(const Record *record, void *slot)
{
    SpoolEntry entry = SPOOL_ENTRY__INIT;
    entry.record = (Record *)record;
    append(slot, &entry);
}

static void append_result(const struct slot *slot, Result *result)
{
    SpoolEntry entry = SPOOL_ENTRY__INIT;
    entry.result = result;
    append(slot, &entry);
}

static char **terminated(char **items, size_t count, struct arena *arena)
{
    return count ? memcpy(ARENA_ARRAY(arena, char *, count + 1), items, count * sizeof *items) : NULL;
}

static struct trial_host make_host(struct slot *slot, const struct keeper_folders *folders)
{
    const Assignment *assignment = slot->assignment;
    struct trial_host host = {
        .scratch_folder = folders->scratch,
        .trial_folder = folders->output,
        .template_folder = folders->templates,
        .wrapper = terminated(assignment->wrapper, assignment->n_wrapper, slot->arena),
        .time_scale = assignment->time_scale,
        .programs = terminated(assignment->programs, assignment->n_programs, slot->arena),
        .environment = terminated(assignment->environment, assignment->n_environment, slot->arena),
        .sink = sink,
        .sink_data = slot,
    };
    for (size_t i = 0; i < assignment->n_installs; i++) {
        const SlotInstall *given = assignment->installs[i];
        struct install *install = ARENA_NEW(slot->arena, struct install);
        *install = (struct install){.name = given->name,
                                    .folder = given->folder,
                                    .program = given->program,
                                    .server = given->server,
                                    .stamp = given->stamp};
        ARENA_PUSH(slot->arena, &host.installs, items, install);
    }
    host.install = installs_find(&host.installs, assignment->lease->install);
    return host;
}

static Replay *replay_until_shown(const char *bundle, const struct trial_host *host, struct arena *arena,
                                  struct error *err)
{
    Replay *sum = MESSAGE_NEW(arena, replay);
    int64_t until = g_get_monotonic_time() + (int64_t)(host_seconds(host, BASELINE_S) * G_USEC_PER_SEC);
    while (sum->runs < BASELINE_REPLAYS && !sum->shown && g_get_monotonic_time() < until) {
        /* In pairs, since a case that is not reduced is played in order and as a race in turn. */
        const Replay *replay = replay_bundle(bundle, host, 2, false, arena, err);
        if (!replay)
            return sum->runs ? sum : NULL;
        sum->runs += replay->runs;
        sum->shown += replay->shown;
        sum->different += replay->different;
    }
    return sum;
}

static void run_task(struct slot *slot, const struct trial_host *host)
{
    const Lease *lease = slot->assignment->lease;
    const char *bundle = arena_printf(slot->arena, "%s/" TASK_BUNDLE, host->trial_folder);
    Result result = RESULT__INIT;
    struct error err;
    bool unpacked = bundle_unpack(arena_printf(slot->arena, "%s/" SLOT_DOWNLOAD, host->trial_folder), bundle, &err);
    if (unpacked && lease->kind == LEASE_KIND__REDUCTION)
        result.reduction = reduce_bundle(bundle, host, lease->budget_ms, slot->arena, &err);
    else if (unpacked)
        result.replay = replay_until_shown(bundle, host, slot->arena, &err);
    if (!result.reduction && !result.replay)
        result.trouble = err.message;
    append_result(slot, &result);
}

static int run(const struct keeper_folders *folders, void *data)
{
    struct slot *slot = data;
    struct trial_host host = make_host(slot, folders);
    const Lease *lease = slot->assignment->lease;
    if (lease->kind == LEASE_KIND__TRIAL)
        trial_run(lease->spec, &host);
    else
        run_task(slot, &host);
    return 0;
}

int slot_main(const char *state_folder, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    struct slot slot = {
        .arena = arena,
        .assignment = slot_read_assignment(state_folder, arena, err),
        .spool = open(arena_printf(arena, "%s/" SLOT_SPOOL, state_folder), O_WRONLY | O_APPEND | O_CLOEXEC),
    };
    if (!slot.assignment || slot.spool < 0)
        return EX_IOERR;
    /* This process and the keeper each clean up if the other is killed. */
    setsid();
    prctl(PR_SET_NAME, "squall");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct keeper keeper;
    if (!keeper_start(&(struct keeper_job){run, &slot, slot.assignment->folder}, &keeper, err)) {
        Result result = RESULT__INIT;
        result.trouble = err->message;
        append_result(&slot, &result);
        return 0;
    }
    struct pollfd lifelines[] = {{STDIN_FILENO, POLLIN, 0}, {keeper.lifeline, POLLIN, 0}};
    TEMP_FAILURE_RETRY(poll(lifelines, G_N_ELEMENTS(lifelines), -1));
    int status = keeper_finish(&keeper, 0);
    leftovers_end_descendants();
    return status;
}
