#include "unit.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include "agent/keeper.h"
#include "common/files.h"

/* What a job tells the test. */
struct traces {
    int ready[2];
    char scratch[128];
    pid_t escapee;
    int segment;
    uid_t user;
};

static struct traces *traces_new(void)
{
    struct traces *traces = mmap(NULL, sizeof *traces, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(pipe(traces->ready), 0);
    return traces;
}

/* Leaves a stopped process in a session of its own, with shared memory. */
static int make_a_mess(const struct keeper_folders *folders, void *data)
{
    struct traces *traces = data;
    g_strlcpy(traces->scratch, folders->scratch, sizeof traces->scratch);
    traces->user = geteuid();
    if (fork() == 0) {
        setsid();
        traces->escapee = getpid();
        traces->segment = shmget(IPC_PRIVATE, 4096, 0600);
        shmat(traces->segment, NULL, 0);
        if (write(traces->ready[1], "", 1) == 1)
            raise(SIGSTOP);
    }
    return pause();
}

static int keep_a_mess(G_GNUC_UNUSED const struct keeper_folders *folders, void *data)
{
    struct error err;
    return keeper_run(&(struct keeper_job){.run = make_a_mess, .data = data}, &err);
}

static void assert_cleans_up_after(int (*run)(const struct keeper_folders *, void *))
{
    struct traces *traces = traces_new();
    struct keeper keeper;
    struct error err;
    char byte;
    assert_true(keeper_start(&(struct keeper_job){.run = run, .data = traces}, &keeper, &err));
    assert_int_equal(read(traces->ready[0], &byte, 1), 1);
    assert_int_equal(access(traces->scratch, F_OK), 0);
    assert_int_equal(keeper_finish(&keeper, 0), 128 + SIGKILL);

    assert_int_not_equal(traces->user, 0);
    assert_int_equal(kill(traces->escapee, 0), -1);
    assert_int_equal(shmctl(traces->segment, IPC_STAT, &(struct shmid_ds){0}), -1);
    assert_int_equal(access(traces->scratch, F_OK), -1);
}

static void nothing_outlives_a_job(G_GNUC_UNUSED void **state)
{
    assert_cleans_up_after(make_a_mess);
}

static void nothing_outlives_a_job_within_a_job(G_GNUC_UNUSED void **state)
{
    assert_cleans_up_after(keep_a_mess);
}

static int write_output(const struct keeper_folders *folders, G_GNUC_UNUSED void *data)
{
    struct error err;
    g_autofree char *path = g_build_filename(folders->output, "result", NULL);
    return file_write(path, "x", 1, 0644, &err) ? 7 : 1;
}

static void output_is_reached_below_a_private_folder(void **state)
{
    struct error err;
    g_autofree char *private = g_dir_make_tmp(NULL, NULL);
    struct keeper_job job = {.run = write_output, .output = arena_printf(*state, "%s/a b/out", private)};
    assert_int_equal(keeper_run(&job, &err), 7);
    assert_int_equal(access(arena_printf(*state, "%s/result", job.output), F_OK), 0);
    assert_true(tree_remove(private, &err));
}

static void a_job_that_cannot_start_says_why(G_GNUC_UNUSED void **state)
{
    struct error err;
    assert_true(keeper_run(&(struct keeper_job){.run = write_output, .output = "/dev/null/out"}, &err) < 0);
    assert_non_null(strstr(err.message, "/dev/null/out"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_outlives_a_job),
        cmocka_unit_test(nothing_outlives_a_job_within_a_job),
        ARENA_TEST(output_is_reached_below_a_private_folder),
        cmocka_unit_test(a_job_that_cannot_start_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
