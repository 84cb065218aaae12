#include "agent/leftovers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/subprocess.h"

/* Where postmaster.pid has the key and the id of the server's System V segment. */
enum { SEGMENT_LINE = 6 };

/* A segment that is still attached goes when its last process does. */
static void remove_segment(unsigned long key, int id)
{
    struct shmid_ds segment;
    if (shmctl(id, IPC_STAT, &segment) == 0 && (unsigned)segment.shm_perm.__key == (unsigned)key)
        shmctl(id, IPC_RMID, NULL);
}

/* Only PostgreSQL's own files: other shared memory that a server has mapped may belong to the host. */
static void remove_mapped_memory(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *maps = NULL;
    if (!g_file_get_contents(path, &maps, NULL, NULL))
        return;
    char *rest = maps;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *file = strchr(line, '/');
        if (file && g_str_has_prefix(file, "/dev/shm/PostgreSQL."))
            unlink(file);
        if (!file || !g_str_has_prefix(file, "/SYSV"))
            continue;
        unsigned long key = strtoul(file + strlen("/SYSV"), NULL, 16);
        *file = '\0';
        int id = (int)strtol(strrchr(g_strchomp(line), ' '), NULL, 10);
        struct shmid_ds segment;
        if (shmctl(id, IPC_STAT, &segment) == 0 && segment.shm_cpid == pid)
            remove_segment(key, id);
    }
}

static void signal_all(const GArray *family, int signal)
{
    for (guint i = 1; i < family->len; i++)
        kill(g_array_index(family, pid_t, i), signal);
}

/* False once no child is left. */
static bool kill_and_reap(void)
{
    g_autoptr(GArray) family = subprocess_family(getpid());
    /* Stopped first, so that none makes more memory while it is looked at. */
    signal_all(family, SIGSTOP);
    for (guint i = 1; i < family->len; i++)
        remove_mapped_memory(g_array_index(family, pid_t, i));
    signal_all(family, SIGKILL);
    pid_t reaped = waitpid(-1, NULL, family->len > 1 ? 0 : WNOHANG);
    while (reaped > 0)
        reaped = waitpid(-1, NULL, WNOHANG);
    return reaped == 0 || errno != ECHILD;
}

void leftovers_end_descendants(void)
{
    while (kill_and_reap())
        continue;
}

static void remove_named_segment(const char *file, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED void *data)
{
    g_autofree char *text = NULL;
    if (!g_str_has_suffix(file, "/postmaster.pid") || !g_file_get_contents(file, &text, NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    if (g_strv_length(lines) <= SEGMENT_LINE || !*lines[SEGMENT_LINE])
        return;
    char *id = NULL;
    unsigned long key = strtoul(lines[SEGMENT_LINE], &id, 10);
    remove_segment(key, (int)strtol(id, NULL, 10));
}

void leftovers_remove_scratch(const char *folder)
{
    struct error err;
    tree_walk(folder, remove_named_segment, NULL);
    if (!tree_remove(folder, &err))
        fprintf(stderr, "squall: %s\n", err.message);
}
