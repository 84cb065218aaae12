#include "common/bundle.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <string.h>

#include "common/files.h"
#include "common/message.h"
#include "common/yaml_print.h"

enum { BLOCK_SIZE = 256 * 1024 };

static la_ssize_t append_block(struct archive *archive G_GNUC_UNUSED, void *bytes, const void *block, size_t length)
{
    g_byte_array_append(bytes, block, (guint)length);
    return (la_ssize_t)length;
}

/* Packed messages merge when they are joined, so `rest`, which may be NULL, can hold more of the case. */
static bool write_plain(struct archive *archive, const Case *head, FILE *rest, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    ProtobufCBinaryData block = message_pack(arena, head);
    uint8_t *buffer = arena_alloc(arena, BLOCK_SIZE);
    for (size_t size = 0; block.len > 0;) {
        if ((size += block.len) > BUNDLE_CASE_LIMIT)
            return error_set(err, "the case is past the limit of %d MB", BUNDLE_CASE_LIMIT >> 20);
        if (archive_write_data(archive, block.data, block.len) < 0)
            return error_set(err, "cannot compress the case: %s", archive_error_string(archive));
        block = (ProtobufCBinaryData){.len = rest ? fread(buffer, 1, BLOCK_SIZE, rest) : 0, .data = buffer};
    }
    return !rest || !ferror(rest) || error_errno(err, "cannot read the case");
}

static bool compress(const Case *head, FILE *rest, GByteArray *bytes, struct error *err)
{
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_write_add_filter_zstd(archive);
    archive_write_set_format_raw(archive);
    archive_write_set_bytes_per_block(archive, 0);
    error_set(err, "cannot compress the case");
    bool ok = archive_write_open(archive, bytes, NULL, append_block, NULL) == ARCHIVE_OK &&
              archive_write_header(archive, entry) == ARCHIVE_OK && write_plain(archive, head, rest, err) &&
              archive_write_close(archive) == ARCHIVE_OK;
    archive_entry_free(entry);
    archive_write_free(archive);
    return ok;
}

/* Stops soon after BUNDLE_CASE_LIMIT. */
static bool decompress(const char *path, GByteArray *bytes)
{
    struct archive *archive = archive_read_new();
    struct archive_entry *entry = NULL;
    archive_read_append_filter(archive, ARCHIVE_FILTER_ZSTD);
    archive_read_support_format_raw(archive);
    g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);
    la_ssize_t length = -1;
    if (archive_read_open_filename(archive, path, BLOCK_SIZE) == ARCHIVE_OK &&
        archive_read_next_header(archive, &entry) == ARCHIVE_OK)
        while (bytes->len <= BUNDLE_CASE_LIMIT && (length = archive_read_data(archive, block, BLOCK_SIZE)) > 0)
            g_byte_array_append(bytes, block, (guint)length);
    archive_read_free(archive);
    return length >= 0;
}

static Case stamped(const Case *recorded)
{
    Case copy = *recorded;
    copy.format = BUNDLE_FORMAT;
    copy.squall_version = (char *)SQUALL_VERSION;
    return copy;
}

static bool write_case(const char *folder, const char *name, const Case *head, FILE *rest, struct error *err)
{
    Case stored = stamped(head);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return compress(&stored, rest, bytes, err) && file_write(path, bytes->data, bytes->len, 0644, err);
}

bool bundle_write_reduced(const char *folder, const Case *reduced, struct error *err)
{
    return write_case(folder, BUNDLE_REDUCED_CASE, reduced, NULL, err);
}

static bool is_whole(const Case *recorded)
{
    return recorded && recorded->format > 0 && recorded->spec && recorded->spec->scenario && recorded->server &&
           recorded->finding;
}

Case *bundle_read_case(const char *folder, const char *name, struct arena *arena, struct error *err)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        if (access(folder, F_OK) != 0)
            error_errno(err, "cannot read %s", folder);
        else
            error_set(err, "%s is not a bundle: it has no %s", folder, name);
        return NULL;
    }
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    bool read = decompress(path, bytes);
    if (bytes->len > BUNDLE_CASE_LIMIT) {
        error_set(err, "%s is past the limit of %d MB", path, BUNDLE_CASE_LIMIT >> 20);
        return NULL;
    }
    Case *recorded = read ? message_unpack(arena, &case__descriptor, bytes->data, bytes->len) : NULL;
    if (recorded && recorded->format > BUNDLE_FORMAT)
        error_set(err, "%s has format %u, and this Squall reads up to %d: use a newer one", path, recorded->format,
                  BUNDLE_FORMAT);
    else if (!is_whole(recorded))
        error_set(err, "%s is damaged or unreadable", path);
    else
        return recorded;
    return NULL;
}

bool bundle_is_reduced(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, BUNDLE_REDUCED_CASE, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool write_yaml(const char *folder, const char *name, const void *message, struct error *err)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = yaml_print(message);
    return file_write(path, text, -1, 0644, err);
}

/* The same facts as in the case, for people. */
static bool write_readable(const char *folder, const Case *recorded, struct error *err)
{
    Case trial = stamped(recorded);
    trial.n_operations = 0;
    trial.finding = NULL;
    return write_yaml(folder, "trial.yaml", &trial, err) && write_yaml(folder, "finding.yaml", recorded->finding, err);
}

static void list_log(const char *file, const struct stat *status G_GNUC_UNUSED, void *files)
{
    if (((GPtrArray *)files)->len < BUNDLE_FILE_LIMIT / 2)
        g_ptr_array_add(files, g_strdup(file));
}

/* Starts at a line's start, unless the last line alone is longer than `limit`. */
static bool copy_tail(const char *from, const char *to, size_t limit, struct error *err)
{
    FILE *file = fopen(from, "re");
    if (!file)
        return error_errno(err, "cannot read %s", from);
    bool cut = fseek(file, -(long)limit, SEEK_END) == 0 && ftell(file) > 0;
    g_autofree char *tail = g_malloc(limit);
    size_t length = fread(tail, 1, limit, file);
    fclose(file);
    const char *line_end = cut && length > 0 ? memchr(tail, '\n', length - 1) : NULL;
    const char *start = line_end ? line_end + 1 : tail;
    return file_write(to, start, tail + length - start, 0644, err);
}

static bool copy_logs(const char *folder, const char *logs, struct error *err)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    tree_walk(logs, list_log, files);
    for (guint i = 0; i < files->len; i++) {
        const char *file = files->pdata[i];
        g_autofree char *name = g_path_get_basename(file);
        g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
        g_autofree char *copy = g_build_filename(folder, BUNDLE_LOGS, name, NULL);
        if (!copy_tail(file, copy, MIN((guint)BUNDLE_LOG_LIMIT, BUNDLE_LOGS_LIMIT / files->len), err))
            return false;
    }
    return true;
}

bool bundle_write(const char *folder, const Case *head, const char *operations, const char *logs, struct error *err)
{
    FILE *rest = operations ? fopen(operations, "re") : NULL;
    if (operations && !rest)
        return error_errno(err, "cannot read %s", operations);
    g_autofree char *log_folder = g_build_filename(folder, BUNDLE_LOGS, NULL);
    bool ok = folder_make(log_folder, 0755, err) && write_readable(folder, head, err) &&
              (!logs || copy_logs(folder, logs, err)) && write_case(folder, BUNDLE_CASE, head, rest, err);
    if (rest)
        fclose(rest);
    return ok || error_wrap(err, "cannot write a bundle");
}
