#include "agent/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/leftovers.h"
#include "common/files.h"

#define SCRATCH_PREFIX "squall-"
/* Made once its folder is locked. So a folder that has it and no lock has lost its keeper. */
#define SCRATCH_MARK "kept-by-squall"

enum { SIGNALLED = 128, SCRATCH_ROOT_MAX = 30 };
static const uint64_t TMPFS_ROOM = 2ULL << 30;

struct custody {
    struct keeper_folders folders;
    int scratch_lock;
    int output; /* a descriptor that leads to the output folder, or -1 */
};

static const struct passwd *job_user(struct error *err)
{
    const char *name = g_getenv("SQUALL_USER") ? g_getenv("SQUALL_USER") : "nobody";
    const struct passwd *user = getpwnam(name);
    if (user && user->pw_uid != 0)
        return user;
    error_set(err, "servers do not run as root, and there is no unprivileged user \"%s\"; name one in SQUALL_USER",
              name);
    return NULL;
}

static bool drop_root(struct error *err)
{
    if (geteuid() != 0)
        return true;
    const struct passwd *user = job_user(err);
    if (!user)
        return false;
    uid_t uid = user->pw_uid;
    if (setgid(user->pw_gid) != 0 || initgroups(user->pw_name, user->pw_gid) != 0 || setuid(uid) != 0)
        return error_errno(err, "cannot become user %u", uid);
    /* A change of user hides /proc/PID/fd, and turns core files off. */
    prctl(PR_SET_DUMPABLE, 1);
    return access(".", X_OK) == 0 || chdir("/") == 0 || error_errno(err, "cannot enter /");
}

static bool give_folder(const char *path, struct error *err)
{
    if (!folder_make(path, 0777, err))
        return false;
    if (geteuid() != 0)
        return true;
    const struct passwd *user = job_user(err);
    return user && (lchown(path, user->pw_uid, user->pw_gid) == 0 || error_errno(err, "cannot hand over %s", path));
}

static const char *scratch_root(void)
{
    if (g_getenv("SQUALL_SCRATCH"))
        return g_getenv("SQUALL_SCRATCH");
    struct statvfs tmpfs;
    if (statvfs("/dev/shm", &tmpfs) == 0 && (uint64_t)tmpfs.f_bavail * tmpfs.f_frsize >= TMPFS_ROOM)
        return "/dev/shm";
    return "/tmp";
}

/* Templates hold programs' data, so a folder that someone else made in /var/tmp is not trusted. */
static const char *template_folder(struct arena *arena, struct error *err)
{
    const char *cache = g_getenv("XDG_CACHE_HOME");
    const char *folder = cache && *cache == '/' ? arena_printf(arena, "%s/squall", cache) : NULL;
    if (!folder || g_mkdir_with_parents(folder, 0700) != 0 || access(folder, W_OK) != 0)
        folder = arena_printf(arena, "/var/tmp/squall-%u", geteuid());
    struct stat status;
    if (!folder_make(folder, 0700, err))
        return NULL;
    if (lstat(folder, &status) == 0 && status.st_uid == geteuid())
        return folder;
    error_set(err, "%s belongs to another user; set XDG_CACHE_HOME", folder);
    return NULL;
}

static void remove_abandoned_scratch(const char *root)
{
    g_autoptr(GDir) folders = g_dir_open(root, 0, NULL);
    for (const char *name; folders && (name = g_dir_read_name(folders));) {
        g_autofree char *path = g_build_filename(root, name, NULL);
        int folder = g_str_has_prefix(name, SCRATCH_PREFIX) ? open(path, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
        if (folder < 0)
            continue;
        struct stat mark;
        if (fstatat(folder, SCRATCH_MARK, &mark, 0) == 0 && mark.st_uid == geteuid() &&
            flock(folder, LOCK_EX | LOCK_NB) == 0)
            leftovers_remove_scratch(path);
        close(folder);
    }
}

static bool make_scratch(struct custody *custody, struct arena *arena, struct error *err)
{
    const char *root = scratch_root();
    if (*root != '/' || strlen(root) > SCRATCH_ROOT_MAX + strlen("/" SCRATCH_PREFIX "XXXXXX"))
        return error_set(err, "SQUALL_SCRATCH holds sockets, so it must be an absolute path of at most %d bytes",
                         SCRATCH_ROOT_MAX);
    remove_abandoned_scratch(root);
    char *folder = arena_printf(arena, "%s/" SCRATCH_PREFIX "XXXXXX", root);
    if (!mkdtemp(folder))
        return error_errno(err, "cannot make a scratch folder in %s", root);
    custody->folders.scratch = folder;
    custody->scratch_lock = open(folder, O_DIRECTORY | O_CLOEXEC);
    if (flock(custody->scratch_lock, LOCK_EX) == 0 && mknodat(custody->scratch_lock, SCRATCH_MARK, S_IFREG, 0) == 0)
        return true;
    error_errno(err, "cannot use %s", folder);
    rmdir(folder);
    return false;
}

static bool take_custody(const struct keeper_job *job, struct custody *custody, struct arena *arena, struct error *err)
{
    *custody = (struct custody){.output = -1};
    if (job->output) {
        if (!give_folder(job->output, err))
            return false;
        g_autofree char *absolute = g_canonicalize_filename(job->output, NULL);
        custody->folders.output = arena_strdup(arena, absolute);
        if ((custody->output = open(job->output, O_DIRECTORY | O_CLOEXEC)) < 0)
            return error_errno(err, "cannot open %s", job->output);
    }
    return drop_root(err) && (custody->folders.templates = template_folder(arena, err)) &&
           make_scratch(custody, arena, err);
}

static G_NORETURN void become_job(const struct keeper_job *job, struct custody *custody, struct arena *arena)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_NAME, "squall");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct keeper_folders *folders = &custody->folders;
    /* A keeper below this one puts its scratch folder where this one will remove it. */
    g_setenv("SQUALL_SCRATCH", folders->scratch, TRUE);
    if (!job->output)
        mkdir(folders->output = arena_printf(arena, "%s/.output", folders->scratch), 0700);
    else if (access(folders->output, W_OK) != 0)
        folders->output = arena_printf(arena, "/proc/%d/fd/%d", getpid(), custody->output);
    int status = job->run(folders, job->data);
    fflush(NULL);
    _exit(status);
}

static int exit_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : SIGNALLED + WTERMSIG(wait_status);
}

/* Reaps orphans as they come, until the job ends, the lifeline does, or the keeper is told to stop. */
static int watch(pid_t job, int lifeline, const sigset_t *signals)
{
    struct pollfd watched[] = {{lifeline, POLLIN, 0}, {signalfd(-1, signals, SFD_CLOEXEC), POLLIN, 0}};
    for (;;) {
        int status = 0;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == job)
                return exit_status(status);
        if (poll(watched, G_N_ELEMENTS(watched), -1) < 0)
            continue;
        struct signalfd_siginfo signal;
        if (watched[0].revents || read(watched[1].fd, &signal, sizeof signal) < 0 || signal.ssi_signo != SIGCHLD)
            return SIGNALLED + SIGKILL;
    }
}

/* So that the reader of a pipe sees its end when the job is done with it. */
static void close_all_but(int first, int second)
{
    unsigned low = (unsigned)MAX(MIN(first, second), STDERR_FILENO), high = (unsigned)MAX(first, second);
    close_range(STDERR_FILENO + 1, low - 1, 0);
    close_range(low + 1, high - 1, 0);
    close_range(high + 1, ~0U, 0);
}

/* Sends a NUL on the lifeline once the job has started. */
static int keep(const struct keeper_job *job, int lifeline, struct error *err)
{
    /* Out of reach of signals to the caller's process group, and of those sent by its name. */
    setsid();
    prctl(PR_SET_NAME, "keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t signals;
    sigemptyset(&signals);
    static const int caught[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < G_N_ELEMENTS(caught); i++)
        sigaddset(&signals, caught[i]);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);

    g_autoptr(Arena) arena = arena_new();
    struct custody custody;
    if (!take_custody(job, &custody, arena, err))
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        close(lifeline);
        become_job(job, &custody, arena);
    }
    int status = -1;
    if (pid < 0) {
        error_errno(err, "cannot start a process");
    } else {
        send(lifeline, "", 1, MSG_NOSIGNAL);
        close_all_but(lifeline, custody.scratch_lock);
        status = watch(pid, lifeline, &signals);
    }
    leftovers_end_descendants();
    leftovers_remove_scratch(custody.folders.scratch);
    return status;
}

bool keeper_start(const struct keeper_job *job, struct keeper *keeper, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(err, "cannot start a keeper");
    fflush(NULL);
    *keeper = (struct keeper){.pid = fork(), .lifeline = ends[0]};
    if (keeper->pid == 0) {
        close(ends[0]);
        int status = keep(job, ends[1], err);
        if (status < 0)
            send(ends[1], err->message, strlen(err->message), MSG_NOSIGNAL);
        _exit(status);
    }
    if (keeper->pid < 0)
        error_errno(err, "cannot start a keeper");
    close(ends[1]);
    if (keeper->pid < 0) {
        close(ends[0]);
        return false;
    }
    char answer[sizeof err->message] = "";
    if (TEMP_FAILURE_RETRY(read(ends[0], answer, sizeof answer - 1)) == 1 && !*answer)
        return true;
    keeper_finish(keeper, 0);
    return error_set(err, "%s", *answer ? answer : "a keeper died as it started");
}

int keeper_finish(struct keeper *keeper, int timeout_ms)
{
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){keeper->lifeline, POLLIN, 0}, 1, timeout_ms));
    shutdown(keeper->lifeline, SHUT_WR);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(keeper->pid, &status, 0));
    close(keeper->lifeline);
    return exit_status(status);
}

int keeper_run(const struct keeper_job *job, struct error *err)
{
    struct keeper keeper;
    return keeper_start(job, &keeper, err) ? keeper_finish(&keeper, -1) : -1;
}
