#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/random.h"
#include "common/subprocess.h"
#include "unit.h"

static const char *new_folder(struct arena *arena)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    return arena_strdup(arena, folder);
}

static void a_copy_has_the_same_bytes_wherever_the_zeros_lie(void **state)
{
    struct arena *arena = *state;
    const char *folder = new_folder(arena);
    const char *from = arena_printf(arena, "%s/from", folder), *to = arena_printf(arena, "%s/to", folder);
    struct rng rng = rng_stream(1, "files");
    struct error err;
    for (int round = 0; round < 40; round++) {
        size_t size = round ? rng_below(&rng, 400000) : 0, length = 0;
        char *bytes = arena_alloc(arena, size + 1);
        for (uint32_t marks = rng_below(&rng, 4); marks > 0 && size > 0; marks--)
            bytes[rng_below(&rng, size)] = 'x';
        assert_true(file_write(from, bytes, (ssize_t)size, 0600, &err) && tree_copy(from, to, &err));
        const char *copied = file_read(to, &length, arena, &err);
        assert_int_equal(length, size);
        assert_memory_equal(copied, bytes, size);
    }
    assert_true(tree_remove(folder, &err));
}

static void links_are_copied_and_removed_but_not_followed(void **state)
{
    struct arena *arena = *state;
    const char *outside = new_folder(arena), *tree = new_folder(arena), *copy = new_folder(arena);
    const char *precious = arena_printf(arena, "%s/precious", outside);
    struct error err;
    assert_true(file_write(precious, "x", -1, 0600, &err));
    assert_int_equal(symlink(outside, arena_printf(arena, "%s/link", tree)), 0);
    assert_true(tree_copy(tree, copy, &err));
    assert_true(g_file_test(arena_printf(arena, "%s/link", copy), G_FILE_TEST_IS_SYMLINK));
    assert_int_equal(tree_size(tree), 0);
    assert_true(tree_remove(tree, &err) && tree_remove(copy, &err) && tree_remove(copy, &err));
    assert_int_equal(access(precious, F_OK), 0);
    assert_true(tree_remove(outside, &err));
    assert_false(tree_copy(outside, copy, &err));
}

static void a_program_gives_its_status_and_output(void **state)
{
    struct subprocess_options options = {.argv = (const char *[]){"sh", "-c", "echo out; echo err >&2; exit 3", NULL}};
    struct subprocess_result result;
    struct error err;
    assert_true(subprocess_run(&options, &result, *state, &err));
    assert_int_equal(result.status, 3);
    assert_string_equal(result.output, "out\nerr\n");
    assert_null(subprocess_output(&options, *state, &err));
    assert_non_null(strstr(err.message, "status 3: out err"));

    options.argv = (const char *[]){"/nonexistent", NULL};
    assert_false(subprocess_run(&options, &result, *state, &err));
}

static void a_program_that_never_ends_is_killed(void **state)
{
    const struct subprocess_options options = {.argv = (const char *[]){"yes", NULL}, .timeout_s = 0.05};
    struct subprocess_result result;
    struct error err;
    assert_false(subprocess_run(&options, &result, *state, &err));
    assert_true(strlen(result.output) <= 1 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(a_copy_has_the_same_bytes_wherever_the_zeros_lie),
                                       ARENA_TEST(links_are_copied_and_removed_but_not_followed),
                                       ARENA_TEST(a_program_gives_its_status_and_output),
                                       ARENA_TEST(a_program_that_never_ends_is_killed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
