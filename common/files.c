#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static FTS *tree_open(const char *path, int options)
{
    char *roots[] = {(char *)path, NULL};
    return fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | options, by_name);
}

bool folder_make(const char *path, mode_t mode, struct error *err)
{
    return g_mkdir_with_parents(path, (int)mode) == 0 || error_errno(err, "cannot make %s", path);
}

/* Blocks of zeros become holes, since preallocated logs are most of a fresh data folder. */
static bool copy_bytes(int from, int to, off_t size)
{
    char block[64 * 1024];
    for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
        ssize_t length = pread(from, block, sizeof block, at);
        if (length <= 0)
            return length == 0;
        bool zeros = block[0] == 0 && memcmp(block, block + 1, (size_t)length - 1) == 0;
        errno = ENOSPC; /* what a short write means */
        if (!zeros && pwrite(to, block, (size_t)length, at) != length)
            return false;
        at += length;
    }
    return errno == ENXIO && ftruncate(to, size) == 0;
}

static bool copy_file(const FTSENT *entry, const char *target)
{
    int from = open(entry->fts_path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return false;
    int to = open(target, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, entry->fts_statp->st_mode & ACCESSPERMS);
    bool copied = to >= 0 && copy_bytes(from, to, entry->fts_statp->st_size);
    close(from);
    return to >= 0 && close(to) == 0 && copied;
}

static bool copy_entry(const FTSENT *entry, const char *target)
{
    switch (entry->fts_info) {
    case FTS_D:
        return mkdir(target, (entry->fts_statp->st_mode & ACCESSPERMS) | S_IRWXU) == 0 || errno == EEXIST;
    case FTS_F:
        return copy_file(entry, target);
    case FTS_SL:
    case FTS_SLNONE: {
        g_autofree char *content = g_file_read_link(entry->fts_path, NULL);
        return content && symlink(content, target) == 0;
    }
    default:
        errno = entry->fts_errno;
        return errno == 0;
    }
}

bool tree_copy(const char *from, const char *to, struct error *err)
{
    g_autoptr(FTS) tree = tree_open(from, FTS_COMFOLLOW);
    if (!tree)
        return error_errno(err, "cannot copy %s", from);
    for (FTSENT *entry; (entry = fts_read(tree));) {
        g_autofree char *target = g_build_filename(to, entry->fts_path + strlen(from), NULL);
        if (!copy_entry(entry, target))
            return error_errno(err, "cannot copy %s to %s", entry->fts_path, target);
    }
    return true;
}

bool tree_remove(const char *path, struct error *err)
{
    g_autoptr(FTS) tree = tree_open(path, FTS_XDEV);
    if (!tree)
        return error_errno(err, "cannot remove %s", path);
    for (FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info != FTS_D && remove(entry->fts_path) != 0 && errno != ENOENT)
            return error_errno(err, "cannot remove %s", entry->fts_path);
    return true;
}

void tree_walk(const char *path, void (*visit)(const char *file, const struct stat *status, void *data), void *data)
{
    g_autoptr(FTS) tree = tree_open(path, FTS_COMFOLLOW);
    for (FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            visit(entry->fts_path, entry->fts_statp, data);
}

static void add_size(G_GNUC_UNUSED const char *file, const struct stat *status, void *total)
{
    *(uint64_t *)total += (uint64_t)status->st_blocks * S_BLKSIZE;
}

uint64_t tree_size(const char *path)
{
    uint64_t total = 0;
    tree_walk(path, add_size, &total);
    return total;
}

char *file_read(const char *path, size_t *length, struct arena *arena, struct error *err)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    GError *cause = NULL;
    if (!g_file_get_contents(path, &bytes, &size, &cause)) {
        error_from_glib(err, cause);
        return NULL;
    }
    if (length)
        *length = size;
    return arena_strndup(arena, bytes, size);
}

bool file_write(const char *path, const void *bytes, ssize_t length, mode_t mode, struct error *err)
{
    GError *cause = NULL;
    return g_file_set_contents_full(path, bytes, length, G_FILE_SET_CONTENTS_CONSISTENT, (int)mode, &cause) ||
           error_from_glib(err, cause);
}
