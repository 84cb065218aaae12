#include "unit.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

#include "common/bundle.h"
#include "common/files.h"
#include "common/message.h"

static struct arena *arena;
static struct error err;
static char *top;

static int setup(void **state G_GNUC_UNUSED)
{
    arena = arena_new();
    top = g_dir_make_tmp("squall-bundle-XXXXXX", NULL);
    return 0;
}

static int teardown(void **state G_GNUC_UNUSED)
{
    tree_remove(top, &err);
    g_free(top);
    arena_free(arena);
    return 0;
}

static char *at(const char *name)
{
    return arena_printf(arena, "%s/%s", top, name);
}

static char *text_of(const char *name)
{
    char *text = file_read(at(name), NULL, arena, &err);
    assert_non_null(text);
    return text;
}

static Case *sample(void)
{
    Case *recorded = MESSAGE_NEW(arena, case);
    recorded->spec = MESSAGE_NEW(arena, trial_spec);
    recorded->spec->seed = 42;
    recorded->spec->scenario = MESSAGE_NEW(arena, scenario);
    recorded->server = MESSAGE_NEW(arena, server_info);
    recorded->finding = MESSAGE_NEW(arena, finding);
    recorded->finding->kind = FINDING_KIND__WRONG_RESULT;
    recorded->finding->message = "rows differ: \xff";
    Operation *operation = MESSAGE_NEW(arena, operation);
    operation->statement = MESSAGE_NEW(arena, statement);
    operation->statement->sql = "SELECT 1";
    ARENA_PUSH(arena, recorded, operations, operation);
    return recorded;
}

static void a_bundle_survives_the_wire(void **state G_GNUC_UNUSED)
{
    assert_true(folder_make(at("logs"), 0755, &err));
    assert_true(file_write(at("logs/primary.log"), "ready\n", -1, 0644, &err));
    Case rest = CASE__INIT;
    ARENA_PUSH(arena, &rest, operations, sample()->operations[0]);
    ProtobufCBinaryData packed = message_pack(arena, &rest);
    assert_true(file_write(at("journal"), packed.data, (ssize_t)packed.len, 0644, &err));
    assert_true(bundle_write(at("made"), sample(), at("journal"), at("logs"), &err));
    assert_int_equal(symlink(at("logs/primary.log"), at("made/link")), 0);
    assert_true(bundle_pack(at("made"), BUNDLE_WHOLE, at("wire"), &err));
    assert_true(bundle_unpack(at("wire"), at("far/away"), &err));

    Case *read = bundle_read_case(at("far/away"), BUNDLE_CASE, arena, &err);
    assert_non_null(read);
    assert_int_equal(read->format, BUNDLE_FORMAT);
    assert_string_equal(read->operations[1]->statement->sql, "SELECT 1");
    assert_string_equal(text_of("far/away/logs/primary.log"), "ready\n");
    assert_non_null(strstr(text_of("far/away/trial.yaml"), "seed: 42"));
    assert_non_null(strstr(text_of("far/away/finding.yaml"), "kind: wrong-result"));
    assert_false(g_file_test(at("far/away/link"), G_FILE_TEST_EXISTS));
    assert_false(bundle_is_reduced(at("far/away")));

    assert_true(bundle_write_reduced(at("made"), read, &err));
    assert_true(file_write(at("made/finding.yaml"), "changed", -1, 0644, &err));
    assert_true(bundle_pack(at("made"), BUNDLE_REDUCTION, at("wire"), &err));
    assert_true(bundle_unpack(at("wire"), at("far/away"), &err));
    assert_true(bundle_is_reduced(at("far/away")));
    assert_non_null(strstr(text_of("far/away/finding.yaml"), "kind: wrong-result"));
}

static void a_long_log_keeps_its_last_whole_lines(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) log = g_string_new(NULL);
    for (int line = 0; line < 200000; line++)
        g_string_append_printf(log, "line %d\n", line);
    assert_true(folder_make(at("logs"), 0755, &err));
    assert_true(file_write(at("logs/long.log"), log->str, -1, 0644, &err));
    assert_true(bundle_write(at("made"), sample(), NULL, at("logs"), &err));
    const char *tail = text_of("made/logs/long.log");
    assert_in_range(strlen(tail), BUNDLE_LOG_LIMIT - 20, BUNDLE_LOG_LIMIT);
    assert_true(g_str_has_prefix(tail, "line ") && g_str_has_suffix(tail, "line 199999\n"));
}

static void a_damaged_or_missing_case_is_refused(void **state G_GNUC_UNUSED)
{
    assert_null(bundle_read_case(top, BUNDLE_CASE, arena, &err));
    assert_non_null(strstr(err.message, "is not a bundle"));
    assert_true(bundle_write(top, sample(), NULL, NULL, &err));
    size_t length = 0;
    const char *bytes = file_read(at(BUNDLE_CASE), &length, arena, &err);
    for (size_t kept = 0; kept < length; kept++) {
        assert_true(file_write(at(BUNDLE_CASE), bytes, (ssize_t)kept, 0644, &err));
        assert_null(bundle_read_case(top, BUNDLE_CASE, arena, &err));
        assert_non_null(strstr(err.message, "damaged"));
    }
}

static void write_archive(const char *name, mode_t type, int64_t size, int copies)
{
    struct archive *archive = archive_write_new();
    archive_write_add_filter_zstd(archive);
    archive_write_set_format_pax_restricted(archive);
    assert_int_equal(archive_write_open_filename(archive, at("wire")), ARCHIVE_OK);
    for (int i = 0; i <= copies; i++) {
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, i == copies ? name : arena_printf(arena, "fine-%d", i));
        archive_entry_set_mode(entry, (i == copies ? type : AE_IFREG) | 0644);
        archive_entry_set_size(entry, i == copies ? size : 0);
        if (i == copies && type == AE_IFLNK)
            archive_entry_set_symlink(entry, "../outside");
        assert_int_equal(archive_write_header(archive, entry), ARCHIVE_OK);
        archive_entry_free(entry);
    }
    archive_write_free(archive);
}

static void assert_refused(const char *reason)
{
    assert_false(bundle_unpack(at("wire"), at("in/bundle"), &err));
    assert_non_null(strstr(err.message, reason));
    assert_int_equal(rmdir(at("in")), 0);
}

static void a_bad_archive_leaves_nothing(void **state G_GNUC_UNUSED)
{
    const char *names[] = {"../outside", at("outside"), "logs/../../outside", "logs/a/b", "logs", ".hidden", "a\nb"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        write_archive(names[i], AE_IFREG, 0, 1);
        assert_refused("a name that no bundle has");
    }
    write_archive("link", AE_IFLNK, 0, 1);
    assert_refused("not a plain file");
    write_archive("large", AE_IFREG, BUNDLE_SIZE_LIMIT + 1, 1);
    assert_refused("limit");
    write_archive("last", AE_IFREG, 0, BUNDLE_FILE_LIMIT);
    assert_refused("limit");
    assert_true(file_write(at("wire"), "not an archive", -1, 0644, &err));
    assert_refused("cannot unpack");
    assert_false(g_file_test(at("outside"), G_FILE_TEST_EXISTS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_bundle_survives_the_wire, setup, teardown),
        cmocka_unit_test_setup_teardown(a_long_log_keeps_its_last_whole_lines, setup, teardown),
        cmocka_unit_test_setup_teardown(a_damaged_or_missing_case_is_refused, setup, teardown),
        cmocka_unit_test_setup_teardown(a_bad_archive_leaves_nothing, setup, teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
