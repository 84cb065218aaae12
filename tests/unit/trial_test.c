#include "unit.h"

#include <string.h>
#include <unistd.h>

#include "agent/trial/recorder.h"
#include "agent/trial/steps.h"
#include "agent/trial/trial.h"
#include "common/message.h"

static void drop_record(G_GNUC_UNUSED const Record *record, G_GNUC_UNUSED void *data)
{
}

static void assert_case_refused(struct arena *arena, NodeSpec *node, const char *wanted)
{
    struct error err;
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    const char *scratch = arena_printf(arena, "%s/scratch", root);
    struct install install = {.name = "none", .server = MESSAGE_NEW(arena, server_info)};
    struct trial_host host = {.install = &install,
                              .scratch_folder = scratch,
                              .trial_folder = scratch,
                              .template_folder = scratch,
                              .sink = drop_record};
    Case *recorded = MESSAGE_NEW(arena, case);
    recorded->spec = MESSAGE_NEW(arena, trial_spec);
    Scenario *scenario = recorded->spec->scenario = MESSAGE_NEW(arena, scenario);
    ARENA_PUSH(arena, scenario, nodes, node);
    assert_null(trial_open(recorded, &host, &err));
    assert_non_null(strstr(err.message, wanted));
    assert_int_equal(rmdir(root), 0);
}

static void a_cases_nodes_and_files_stay_in_their_folders(void **state)
{
    NodeSpec *node = MESSAGE_NEW(*state, node_spec);
    node->name = "../beside";
    assert_case_refused(*state, node, "the name of a node");
    NodeFile *file = MESSAGE_NEW(*state, node_file);
    file->name = "../../../beside";
    node->name = "primary";
    ARENA_PUSH(*state, node, files, file);
    assert_case_refused(*state, node, "outside its node's folder");
}

static void a_replayed_backup_stays_in_its_folder(void **state)
{
    struct trial_host host = {.sink = drop_record};
    Step *steps[] = {MESSAGE_NEW(*state, step), MESSAGE_NEW(*state, step)};
    steps[0]->backup = MESSAGE_NEW(*state, backup_step);
    steps[1]->restore = MESSAGE_NEW(*state, restore_step);
    steps[0]->backup->name = steps[1]->restore->backup = "../beside";
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        struct stage stage = {.recorder = recorder_new(&host), .replaying = true};
        step_act(&stage, steps[i]);
        assert_non_null(strstr(recorder_fault(stage.recorder), "the name of a backup"));
        recorder_free(stage.recorder);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(a_cases_nodes_and_files_stay_in_their_folders),
                                       ARENA_TEST(a_replayed_backup_stays_in_its_folder)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
