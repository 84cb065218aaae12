#include "agent/capacity.h"

#include <glib.h>
#include <sched.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A primary and a replica, with their data on tmpfs. */
static const uint64_t SLOT_MEMORY = 2ULL << 30;
static const uint64_t DISK_FLOOR = 1ULL << 30;

/* The lowest limit in `file` of this process's control group and those above it. cpu.max is a fraction. */
static uint64_t cgroup_limit(const char *file)
{
    uint64_t lowest = UINT64_MAX;
    g_autofree char *groups = NULL;
    char *group = g_file_get_contents("/proc/self/cgroup", &groups, NULL, NULL) ? strstr(groups, "0::/") : NULL;
    for (char *end = group ? group + strcspn(group, "\n") : NULL; end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *path = g_build_filename("/sys/fs/cgroup", group + strlen("0::"), file, NULL);
        g_autofree char *text = NULL;
        if (!g_file_get_contents(path, &text, NULL, NULL) || !g_ascii_isdigit(*text))
            continue;
        char *rest = NULL;
        uint64_t limit = g_ascii_strtoull(text, &rest, 10), period = g_ascii_strtoull(rest, NULL, 10);
        lowest = MIN(lowest, period ? (limit + period - 1) / period : limit);
    }
    return lowest;
}

uint32_t capacity_slots(void)
{
    cpu_set_t allowed;
    uint64_t cores =
        sched_getaffinity(0, sizeof allowed, &allowed) ? g_get_num_processors() : (guint)CPU_COUNT(&allowed);
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t core_limit = cgroup_limit("cpu.max"), memory_limit = cgroup_limit("memory.max");
    uint64_t slots = MIN(MIN(cores, core_limit), MIN(memory, memory_limit) / SLOT_MEMORY);
    return (uint32_t)MAX(slots, 1);
}

bool capacity_has_disk(const char *folder, uint64_t floor_bytes)
{
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0)
        return false;
    uint64_t size = (uint64_t)disk.f_blocks * disk.f_frsize;
    return (uint64_t)disk.f_bavail * disk.f_frsize >= (floor_bytes ? floor_bytes : MIN(DISK_FLOOR, size / 10));
}
