/* A server's process: its launch, the thread that watches it, and its end. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/node/internal.h"
#include "agent/vars/history.h"
#include "common/files.h"
#include "common/thread.h"

enum {
    STOP_LIMIT_S = 90,
    DYING_LIMIT_S = 30,   /* to print a trace and dump a core */
    ORPHANS_LIMIT_S = 10, /* for its processes to end after it */
    CRASH_NOTICE_S = 2,
    LULL_LIMIT_MS = 20,
    HALT_CHECK_US = 50 * 1000,
};

static gint64 deadline_in(const struct node *node, double seconds)
{
    return g_get_monotonic_time() + (gint64)(cluster_seconds(node->cluster, seconds) * G_USEC_PER_SEC);
}

/* With the lock held. False once the deadline has passed or the trial has halted. */
static bool await_change(struct node *node, gint64 deadline)
{
    gint64 now = g_get_monotonic_time();
    if (now >= deadline || recorder_halted(node->cluster->recorder))
        return false;
    cond_wait_until(&node->changed, &node->lock, MIN(deadline, now + HALT_CHECK_US));
    return true;
}

static void announce(struct node *node, const char *state)
{
    recorder_event(node->cluster->recorder, "NODE", "name", node_name(node), "state", state, NULL);
}

void node_set_state(struct node *node, enum node_state state)
{
    static const char *const words[] = {[NODE_STOPPED] = "stopped",
                                        [NODE_STARTING] = "starting",
                                        [NODE_RUNNING] = "running",
                                        [NODE_PAUSED] = "paused",
                                        [NODE_STOPPING] = "stopping"};
    pthread_mutex_lock(&node->lock);
    bool changes = node->state != NODE_CRASHED && node->state != state;
    if (changes) {
        node->disturbances++;
        node->state = state;
    }
    pthread_cond_broadcast(&node->changed);
    pthread_mutex_unlock(&node->lock);
    if (changes)
        announce(node, words[state]);
}

bool node_await_crash(struct node *node)
{
    gint64 deadline = deadline_in(node, CRASH_NOTICE_S);
    pthread_mutex_lock(&node->lock);
    while ((node->state == NODE_RUNNING || node->state == NODE_STARTING) && await_change(node, deadline))
        continue;
    pthread_mutex_unlock(&node->lock);
    return node->state == NODE_CRASHED;
}

static void signal_family(pid_t root, int signal)
{
    /* A stopped server starts no process that the list would miss. */
    kill(root, SIGSTOP);
    g_autoptr(GArray) family = subprocess_family(root);
    for (guint i = 0; i < family->len; i++)
        kill(g_array_index(family, pid_t, i), signal);
}

/* Why its wrapper left before the server had said anything, or NULL. The same build did start for its template. */
static const char *wrapper_complaint(struct node *node, struct arena *arena)
{
    const struct death *death = &node->life->death;
    if (!node->cluster->host->wrapper || node->lives > 1 || !death->starting || death->error || death->cause ||
        death->notice)
        return NULL;
    const char *first_line = text_capture(node_log_tail(node, arena), "^(.+)", arena);
    return first_line ? first_line : "it gave no reason";
}

/* With the lock held. */
static void note_crash(struct node *node)
{
    g_autoptr(Arena) arena = arena_new();
    const struct death *death = &node->life->death;
    const char *outside = death_outside_cause(death), *refused = death_refused_setting(death, arena);
    const char *giver = refused ? node_setting_giver(node, refused) : NULL;
    const char *complaint = wrapper_complaint(node, arena);
    if (complaint)
        recorder_error(node->cluster->recorder, "the wrapper %s did not start %s: %s", node->cluster->host->wrapper[0],
                       node_name(node), complaint);
    else if (outside)
        recorder_error(node->cluster->recorder, "%s %s", node_name(node), outside);
    else if (giver)
        recorder_error(node->cluster->recorder, "%s refuses %s of %s: %s", node_name(node), refused, giver,
                       death->error);
    else
        node->state = NODE_CRASHED;
    recorder_halt(node->cluster->recorder);
}

/* With the lock held. Whether the line tells only of what Squall did. */
static bool is_own_doing(const struct life *life, const struct log_line *line)
{
    if (line->sign == LOG_DEATH)
        return line->pid == life->victim || (life->ending && (line->signal == SIGKILL || line->signal == SIGQUIT));
    return line->sign == LOG_DOOM && life->victim == life->pid;
}

/* A wrapper may run the server as a child of its own, and needs to outlive it to finish its trace. */
static void find_server(struct node *node)
{
    struct life *life = node->life;
    g_autofree char *path = g_build_filename(node->data, node->flavor->pid_file, NULL);
    g_autofree char *text = NULL;
    pid_t written = g_file_get_contents(path, &text, NULL, NULL) ? (pid_t)strtol(text, NULL, 10) : 0;
    g_autoptr(GArray) family = subprocess_family(life->child.pid);
    pthread_mutex_lock(&node->lock);
    for (guint i = 0; i < family->len; i++)
        if (g_array_index(family, pid_t, i) == written)
            life->pid = written;
    pthread_mutex_unlock(&node->lock);
}

void node_hear(const struct log_line *line, void *data)
{
    struct node *node = data;
    struct life *life = node->life;
    struct log_line heard = *line;
    if (life->death.starting && node->cluster->host->wrapper)
        find_server(node);
    pthread_mutex_lock(&node->lock);
    life->signs[line->sign]++;
    if (line->sign == LOG_READY) {
        life->death.starting = false;
        life->victim = life->ending ? life->victim : -1;
    }
    if (line->sign == LOG_RESTARTING && life->victim < 0 && !life->death.starting && !life->ending)
        heard.sign = LOG_DEATH;
    if (!is_own_doing(life, &heard) && death_note(&life->death, &heard)) {
        note_crash(node);
        /* Its recovery could crash again, and overwrite the core. */
        if (heard.sign == LOG_DEATH)
            signal_family(life->pid, SIGKILL);
    }
    pthread_mutex_unlock(&node->lock);
}

/* Reads what is there. False once every writer has gone. */
static bool read_output(struct node *node)
{
    char block[64 * 1024];
    ssize_t length = read(node->life->child.output, block, sizeof block);
    if (length > 0)
        server_log_feed(node->log, block, (size_t)length);
    return length != 0;
}

/* With the lock held. A server that loses a process to a step may give up, but does so in good order. */
static bool is_own_exit(const struct life *life)
{
    int status = life->death.status;
    if (life->ending)
        return life->victim > 0 || status == 0;
    return life->victim > 0 && WIFEXITED(status) && WEXITSTATUS(status) <= 1;
}

static void note_exit(struct node *node)
{
    struct life *life = node->life;
    gint64 deadline = deadline_in(node, ORPHANS_LIMIT_S);
    struct pollfd output = {life->child.output, POLLIN, 0};
    while (read_output(node) && g_get_monotonic_time() < deadline)
        poll(&output, 1, HALT_CHECK_US / 1000);

    pthread_mutex_lock(&node->lock);
    life->death.status = subprocess_finish(&life->child);
    life->death.exited = true;
    if (!is_own_exit(life) && node->state != NODE_CRASHED)
        note_crash(node);
    pthread_mutex_unlock(&node->lock);
}

static void *watch(void *data)
{
    struct node *node = data;
    struct life *life = node->life;
    enum { OUTPUT, EXITED, POKED };
    struct pollfd watched[] = {
        {life->child.output, POLLIN, 0}, {life->child.exited, POLLIN, 0}, {life->poke, POLLIN, 0}};
    for (bool exited = false; !exited;) {
        gint64 due = server_log_due(node->log);
        poll(watched, G_N_ELEMENTS(watched), due ? (int)(MAX(due - g_get_monotonic_time(), 0) / 1000) + 1 : -1);
        eventfd_t pokes = 0;
        eventfd_read(life->poke, &pokes);
        if (watched[OUTPUT].fd >= 0 && !read_output(node))
            watched[OUTPUT].fd = -1;
        exited = watched[EXITED].revents != 0;
        if (exited)
            note_exit(node);
        if (exited || pokes || (due && g_get_monotonic_time() >= due))
            server_log_report(node->log);

        pthread_mutex_lock(&node->lock);
        life->drains += pokes ? 1 : 0;
        pthread_cond_broadcast(&node->changed);
        pthread_mutex_unlock(&node->lock);
    }
    return NULL;
}

/* Cores leave out shared memory, which is most of a server and takes seconds to write. */
static void allow_cores(pid_t pid)
{
    struct rlimit limit;
    getrlimit(RLIMIT_CORE, &limit);
    limit.rlim_cur = limit.rlim_max;
    prlimit(pid, RLIMIT_CORE, &limit, NULL);
    g_autofree char *path = g_strdup_printf("/proc/%d/coredump_filter", pid);
    FILE *filter = fopen(path, "we");
    if (filter) {
        fputs("0x31", filter);
        fclose(filter);
    }
}

/* The dynamic loader reads past the end of "$ORIGIN", harmlessly. */
static bool prepare_for_wrapper(const struct node *node, struct arena *arena, struct error *err)
{
    static const char suppressions[] = "{\nloader\nMemcheck:Addr8\nfun:strncmp\nfun:is_dst\n}\n";
    return folder_make(node_path(node, arena, "traces"), 0700, err) &&
           file_write(node_path(node, arena, "valgrind.supp"), suppressions, -1, 0600, err);
}

static bool spawn_server(struct node *node, struct subprocess *child, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    struct words command = {.arena = arena};
    for (char **word = node->cluster->host->wrapper; word && *word; word++)
        words_add(&command, "%s", node_expand(node, *word, arena));
    if (command.n_items && !prepare_for_wrapper(node, arena, err))
        return false;
    words_add(&command, "%s", node->install->program);
    node->flavor->arguments(node, &command);
    g_auto(GStrv) environment = node_environment(node);
    const struct subprocess_options options = {
        .argv = command.items, .environment = (const char *const *)environment, .folder = node->data};
    return subprocess_start(&options, child, err);
}

bool node_launch(struct node *node)
{
    struct error err;
    struct subprocess child;
    node->lives++;
    if (!node->flavor->write_config(node, &err) || !spawn_server(node, &child, &err))
        return node_fail(node, &err);
    allow_cores(child.pid);
    fcntl(child.output, F_SETFL, O_NONBLOCK);

    struct life *life = g_new(struct life, 1);
    *life = (struct life){.child = child,
                          .poke = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                          .pid = child.pid,
                          .victim = -1,
                          .death.starting = true};
    pthread_mutex_lock(&node->lock);
    node->life = life;
    pthread_mutex_unlock(&node->lock);
    node_set_state(node, NODE_STARTING);
    life->watcher = thread_start(watch, node);
    return true;
}

bool node_await_sign(struct node *node, enum log_sign sign, unsigned count, double timeout_s)
{
    struct life *life = node->life;
    gint64 deadline = deadline_in(node, timeout_s);
    pthread_mutex_lock(&node->lock);
    /* Nothing that comes before being ready is still to come. */
    unsigned readies = life->signs[LOG_READY] + (sign == LOG_RECOVERING ? 0 : UINT16_MAX);
    while (life->signs[sign] < count && life->signs[LOG_READY] <= readies && !life->death.exited &&
           await_change(node, deadline))
        continue;
    bool seen = life->signs[sign] >= count && !life->death.exited;
    pthread_mutex_unlock(&node->lock);
    return seen && !recorder_halted(node->cluster->recorder);
}

bool node_await_ready(struct node *node, unsigned count)
{
    if (!node_await_sign(node, LOG_READY, count, START_LIMIT_S))
        return node_report_hang(node, FINDING_KIND__START_FAILURE, "process", "become ready");
    g_autofree char *maps = g_strdup_printf("/proc/%d/maps", node->life->pid);
    if (!node->life->maps)
        g_file_get_contents(maps, &node->life->maps, NULL, NULL);
    return true;
}

/* Unlike other waits, this goes on after a halt. */
static bool await_exit(struct node *node, double timeout_s)
{
    gint64 deadline = deadline_in(node, timeout_s);
    pthread_mutex_lock(&node->lock);
    while (!node->life->death.exited && cond_wait_until(&node->changed, &node->lock, deadline))
        continue;
    bool exited = node->life->death.exited;
    pthread_mutex_unlock(&node->lock);
    return exited;
}

static const char *torn_write_excuse(struct node *node, struct arena *arena)
{
    uint64_t now = recorder_sequence(node->cluster->recorder);
    for (const char *const *name = node->flavor->torn_write_settings; *name && node->killed_at; name++) {
        const SettingChange *change = history_may_have_held(node->history, *name, "off", 0, now, arena);
        if (change && change->from < node->killed_at)
            return arena_printf(arena, "%s=off, set at sequence %" G_GUINT64_FORMAT, *name, change->from);
    }
    return "";
}

static void report_crash(struct node *node, const struct life *life)
{
    g_autoptr(Arena) arena = arena_new();
    const struct death_scene scene = {node_name(node), node->install->program, node->data, life->maps, node->log};
    const struct cluster_hooks *hooks = &node->cluster->hooks;
    Finding *finding = death_finding(&life->death, &scene, node->core_modules, arena);
    if (life->death.starting && g_regex_match_simple("invalid page|checksum|corrupt", finding->message, G_REGEX_RAW, 0))
        finding->excuse = (char *)torn_write_excuse(node, arena);
    if (hooks->explain_crash && !life->death.starting)
        hooks->explain_crash(hooks->data, node, (uint64_t)life->death.pid, finding, arena);
    announce(node, "crashed");
    recorder_finding(node->cluster->recorder, finding);
}

/* The server has exited. A crashed node keeps its life until `node_report`. */
static void end_life(struct node *node)
{
    struct life *life = node->life;
    pthread_join(life->watcher, NULL);
    pthread_mutex_lock(&node->lock);
    node->life = NULL;
    pthread_mutex_unlock(&node->lock);
    node_hang_up(node);
    if (node->flavor->clean_up)
        node->flavor->clean_up(node);
    if (node->state == NODE_CRASHED)
        node->crashed_life = life;
    else
        life_free(life);
    node_set_state(node, NODE_STOPPED);
}

void life_free(struct life *life)
{
    if (!life)
        return;
    close(life->poke);
    death_clear(&life->death);
    g_free(life->maps);
    g_free(life);
}

bool node_await_exit(struct node *node, double timeout_s)
{
    if (node->life && await_exit(node, timeout_s))
        end_life(node);
    return !node->life;
}

void node_signal(struct node *node, int signal)
{
    pthread_mutex_lock(&node->lock);
    if (!node->life->death.exited)
        kill(node->life->pid, signal);
    pthread_mutex_unlock(&node->lock);
}

bool node_begin_stop(struct node *node, StopStep__Mode mode)
{
    node_set_state(node, NODE_STOPPING);
    pthread_mutex_lock(&node->lock);
    node->life->ending = true;
    pthread_mutex_unlock(&node->lock);
    return node->flavor->ask_to_stop(node, mode);
}

bool node_finish_stop(struct node *node)
{
    gint64 deadline = deadline_in(node, STOP_LIMIT_S);
    pthread_mutex_lock(&node->lock);
    while (node->life && !node->life->death.exited && await_change(node, deadline))
        continue;
    pthread_mutex_unlock(&node->lock);
    return node_await_exit(node, 0) ? !recorder_halted(node->cluster->recorder)
                                    : node_report_hang(node, FINDING_KIND__HANG, "shutdown", "shut down");
}

bool node_stop(struct node *node, StopStep__Mode mode)
{
    return node_begin_stop(node, mode) && node_finish_stop(node);
}

/* `whole` takes in the wrapper, which otherwise gets to finish its trace. */
static void send_end(struct node *node, int signal, bool whole)
{
    struct life *life = node->life;
    pthread_mutex_lock(&node->lock);
    life->ending = true;
    life->victim = signal == SIGKILL ? INT_MAX : life->pid;
    if (!life->death.exited && signal == SIGKILL)
        signal_family(whole ? life->child.pid : life->pid, signal);
    else if (!life->death.exited)
        kill(life->pid, signal);
    pthread_mutex_unlock(&node->lock);
}

void node_kill(struct node *node, int signal)
{
    if (!node->life)
        return;
    node_set_state(node, NODE_STOPPING);
    node->killed_at = recorder_sequence(node->cluster->recorder);
    send_end(node, signal, false);
    while (!node_await_exit(node, DYING_LIMIT_S))
        send_end(node, SIGKILL, true);
}

/* `states` are the letters of proc(5). */
static bool all_threads_in(pid_t pid, const char *states)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *path = g_build_filename(folder, thread, "stat", NULL);
        g_autofree char *status = NULL;
        const char *name_end = g_file_get_contents(path, &status, NULL, NULL) ? strrchr(status, ')') : NULL;
        if (name_end && !strchr(states, name_end[2]))
            return false;
    }
    return true;
}

static void signal_all(struct node *node, int signal)
{
    pthread_mutex_lock(&node->lock);
    if (!node->life->death.exited)
        signal_family(node->life->pid, signal);
    pthread_mutex_unlock(&node->lock);
}

void node_freeze(struct node *node)
{
    node_set_state(node, NODE_PAUSED);
    signal_all(node, SIGSTOP);
    while (!all_threads_in(node->life->pid, "TtZX") && cluster_sleep(node->cluster, 1))
        continue;
}

bool node_freeze_process(struct node *node, pid_t pid)
{
    kill(pid, SIGSTOP);
    while (!all_threads_in(pid, "TtZX") && cluster_sleep(node->cluster, 1))
        continue;
    return all_threads_in(pid, "Tt") && kill(pid, 0) == 0;
}

void node_await_lull(struct node *node)
{
    for (int waited_ms = 0; waited_ms < LULL_LIMIT_MS && !all_threads_in(node->life->pid, "S"); waited_ms++)
        cluster_sleep(node->cluster, 1);
}

void node_thaw(struct node *node)
{
    signal_all(node, SIGCONT);
    node_set_state(node, NODE_RUNNING);
}

static void drain_log(struct node *node)
{
    struct life *life = node->life;
    pthread_mutex_lock(&node->lock);
    unsigned drains = life->drains;
    eventfd_write(life->poke, 1);
    while (life->drains == drains && !life->death.exited)
        pthread_cond_wait(&node->changed, &node->lock);
    pthread_mutex_unlock(&node->lock);
}

void node_report(struct node *node)
{
    if (node->life)
        drain_log(node);
    if (node->state == NODE_CRASHED && !node_await_exit(node, DYING_LIMIT_S))
        node_kill(node, SIGKILL);
    if (node->crashed_life)
        report_crash(node, node->crashed_life);
    life_free(g_steal_pointer(&node->crashed_life));
}

void control_forget_log(struct node *node)
{
    node->log_seen = server_log_size(node->log);
}

bool control_await_log(struct node *node, const GRegex *pattern, double timeout_s)
{
    enum { BLOCK = 256 * 1024 };
    gint64 deadline = deadline_in(node, timeout_s);
    for (bool waiting = true; waiting;) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GMatchInfo) match = NULL;
        const char *text = server_log_read(node->log, node->log_seen, BLOCK, arena);
        int end = 0;
        if (*text && g_regex_match(pattern, text, 0, &match) && g_match_info_fetch_pos(match, 0, NULL, &end)) {
            node->log_seen += (uint64_t)end + strcspn(text + end, "\n");
            return true;
        }
        node->log_seen += strlen(text);
        pthread_mutex_lock(&node->lock);
        waiting = g_get_monotonic_time() < deadline &&
                  (node->log_seen < server_log_size(node->log) || await_change(node, deadline));
        pthread_mutex_unlock(&node->lock);
    }
    return false;
}
