/* A bundle on the wire: a .tar.zst of plain files, at the top or in logs/. */
#include "common/bundle.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"

enum { BLOCK_SIZE = 64 * 1024, NAME_LIMIT = 200 };

static bool is_bundle_file(const char *name)
{
    if (g_str_has_prefix(name, BUNDLE_LOGS "/"))
        name += strlen(BUNDLE_LOGS "/");
    else if (g_str_equal(name, BUNDLE_LOGS))
        return false;
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");
    return length > 0 && length <= NAME_LIMIT && !name[length] && name[0] != '.';
}

static bool archive_failed(struct archive *archive, struct error *err)
{
    const char *reason = archive_error_string(archive);
    return error_set(err, "%s", reason ? reason : "the archive is damaged");
}

static void list_files(const char *top, const char *prefix, GPtrArray *names)
{
    g_autofree char *path = g_canonicalize_filename(prefix, top);
    g_autoptr(GDir) dir = *prefix && g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open(path, 0, NULL);
    for (const char *file; dir && (file = g_dir_read_name(dir));) {
        g_autofree char *name = g_strconcat(prefix, file, NULL);
        if (is_bundle_file(name))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
}

static GPtrArray *list_bundle(const char *folder)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *top = g_canonicalize_filename(folder, NULL);
    list_files(top, "", names);
    list_files(top, BUNDLE_LOGS "/", names);
    return names;
}

static bool pack_contents(struct archive *archive, const char *name, int fd, off_t size, struct error *err)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, size);
    bool ok = archive_write_header(archive, entry) == ARCHIVE_OK;
    archive_entry_free(entry);

    g_autofree char *block = g_malloc(BLOCK_SIZE);
    ssize_t length = 0;
    while (ok && (length = read(fd, block, BLOCK_SIZE)) > 0)
        ok = archive_write_data(archive, block, (size_t)length) >= 0;
    if (length < 0)
        return error_errno(err, "cannot read %s", name);
    return ok || archive_failed(archive, err);
}

/* The folder may belong to a less privileged user, so links are left out. */
static bool pack_file(struct archive *archive, const char *folder, const char *name, struct error *err)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ELOOP || error_errno(err, "cannot read %s", name);
    struct stat status;
    bool plain = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    bool ok = !plain || pack_contents(archive, name, fd, status.st_size, err);
    close(fd);
    return ok;
}

static bool pack_files(struct archive *archive, const char *folder, enum bundle_part part, struct error *err)
{
    g_autoptr(GPtrArray) names = list_bundle(folder);
    if (names->len == 0)
        return error_set(err, "it has no files");
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        bool wanted = part == BUNDLE_WHOLE || g_str_equal(name, BUNDLE_REDUCED_CASE) || g_str_equal(name, BUNDLE_REPRO);
        if (wanted && !pack_file(archive, folder, name, err))
            return false;
    }
    if (archive_write_close(archive) != ARCHIVE_OK)
        return archive_failed(archive, err);
    return archive_filter_bytes(archive, -1) <= BUNDLE_PACKED_LIMIT ||
           error_set(err, "it is past the limit of %d MB", BUNDLE_PACKED_LIMIT >> 20);
}

bool bundle_pack(const char *folder, enum bundle_part part, const char *path, struct error *err)
{
    struct archive *archive = archive_write_new();
    archive_write_add_filter_zstd(archive);
    archive_write_set_format_pax_restricted(archive);
    bool ok = archive_write_open_filename(archive, path) == ARCHIVE_OK ? pack_files(archive, folder, part, err)
                                                                       : archive_failed(archive, err);
    archive_write_free(archive);
    if (!ok)
        g_unlink(path);
    return ok || error_wrap(err, "cannot pack %s", folder);
}

static bool unpack_file(struct archive *archive, const char *folder, const char *name, struct error *err)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return error_errno(err, "cannot write %s", name);
    bool ok = archive_read_data_into_fd(archive, fd) == ARCHIVE_OK || archive_failed(archive, err);
    close(fd);
    return ok;
}

static bool unpack_files(struct archive *archive, const char *folder, struct error *err)
{
    int64_t room = BUNDLE_SIZE_LIMIT;
    for (int files = 0;; files++) {
        struct archive_entry *entry = NULL;
        int status = archive_read_next_header(archive, &entry);
        if (status == ARCHIVE_EOF)
            return true;
        if (status != ARCHIVE_OK)
            return archive_failed(archive, err);
        const char *name = archive_entry_pathname(entry);
        if (!name || !is_bundle_file(name))
            return error_set(err, "it holds a name that no bundle has");
        if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) ||
            archive_entry_sparse_count(entry) > 0)
            return error_set(err, "%s is not a plain file", name);
        int64_t size = archive_entry_size(entry);
        if (files == BUNDLE_FILE_LIMIT || size < 0 || size > room)
            return error_set(err, "it is past the limit of %d files and %d MB", BUNDLE_FILE_LIMIT,
                             BUNDLE_SIZE_LIMIT >> 20);
        room -= size;
        if (!unpack_file(archive, folder, name, err))
            return false;
    }
}

static bool make_folders(const char *folder, struct error *err)
{
    g_autofree char *logs = g_build_filename(folder, BUNDLE_LOGS, NULL);
    return folder_make(logs, 0755, err);
}

static bool unpack_into(const char *path, const char *folder, struct error *err)
{
    struct archive *archive = archive_read_new();
    archive_read_append_filter(archive, ARCHIVE_FILTER_ZSTD); /* one layer, where a bidder would take any number */
    archive_read_support_format_tar(archive);
    bool ok = archive_read_open_filename(archive, path, BLOCK_SIZE) == ARCHIVE_OK ? unpack_files(archive, folder, err)
                                                                                  : archive_failed(archive, err);
    archive_read_free(archive);
    return ok;
}

static bool move_files(const char *from, const char *to, struct error *err)
{
    g_autoptr(GPtrArray) names = list_bundle(from);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *source = g_build_filename(from, names->pdata[i], NULL);
        g_autofree char *target = g_build_filename(to, names->pdata[i], NULL);
        if (g_rename(source, target) != 0)
            return error_errno(err, "cannot write %s", target);
    }
    return true;
}

bool bundle_unpack(const char *path, const char *folder, struct error *err)
{
    g_autofree char *target = g_canonicalize_filename(folder, NULL);
    g_autofree char *parent = g_path_get_dirname(target);
    g_autofree char *staging = g_build_filename(parent, ".unpacking-XXXXXX", NULL);
    if (g_mkdir_with_parents(parent, 0755) != 0 || !g_mkdtemp(staging))
        return error_errno(err, "cannot write in %s", parent);
    bool ok = make_folders(staging, err) && unpack_into(path, staging, err) && make_folders(target, err) &&
              move_files(staging, target, err);
    struct error ignored;
    tree_remove(staging, &ignored);
    return ok || error_wrap(err, "cannot unpack a bundle");
}
