#include "unit.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "agent/leases.h"
#include "common/event.h"
#include "common/files.h"
#include "common/message.h"
#include "common/random.h"
#include "common/yaml_message.h"

enum { EVENTS = 5000 };

static void append(int spool, Record *record)
{
    SpoolEntry entry = SPOOL_ENTRY__INIT;
    entry.record = record;
    assert_true(spool_append(spool, &entry, &(struct error){0}));
}

/* What an agent leaves if it is killed just as its trial ends. Returns the state folder. */
static char *leave_lease(struct arena *arena, off_t torn_bytes)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    Assignment *assignment = slot_assignment(MESSAGE_NEW(arena, lease), &(struct trial_host){0}, arena);
    assignment->folder = folder;
    ProtobufCBinaryData bytes = message_pack(arena, assignment);
    assert_true(file_write(arena_printf(arena, "%s/" SLOT_ASSIGNMENT, folder), bytes.data, (ssize_t)bytes.len, 0600,
                           &(struct error){0}));
    int spool = creat(arena_printf(arena, "%s/" SLOT_SPOOL, folder), 0600);
    Record *record = MESSAGE_NEW(arena, record);
    for (int i = 0; i < EVENTS; i++) {
        record->event = event_new(arena, arena_printf(arena, "%d", i), NULL);
        append(spool, record);
    }
    record = MESSAGE_NEW(arena, record);
    record->outcome = MESSAGE_NEW(arena, outcome);
    record->outcome->verdict = VERDICT__PASS;
    append(spool, record);
    assert_int_equal(ftruncate(spool, lseek(spool, 0, SEEK_CUR) - torn_bytes), 0);
    close(spool);
    return arena_strdup(arena, folder);
}

/* Plays a coordinator that has `received` records, misses messages, and now and then loses its last commits. */
static const Result *deliver(struct holding *holding, uint64_t received, struct rng *rng, struct arena *arena)
{
    for (int round = 0; round < 1000; round++) {
        News news = NEWS__INIT;
        holding_tell(holding, 0, &news, &(size_t){SIZE_MAX}, arena);
        assert_int_equal(news.n_batches, 1);
        const Batch *batch = news.batches[0];
        for (size_t i = 0; i < batch->n_records && batch->records[i]->event; i++)
            assert_int_equal(strtoull(batch->records[i]->event->kind, NULL, 10), batch->first + i);
        if (rng_percent(rng, 30)) {
            holding_resend(holding);
            continue;
        }
        if (rng_percent(rng, 20))
            received /= 2;
        if (batch->first <= received && batch->result) {
            assert_true(batch->first + batch->n_records >= EVENTS);
            return message_copy(arena, batch->result);
        }
        if (batch->first <= received)
            received = MAX(received, batch->first + batch->n_records);
        Ack ack = ACK__INIT;
        ack.received = received;
        holding_acknowledged(holding, &ack);
        holding_resend(holding);
    }
    fail_msg("the result never came");
    return NULL;
}

static void a_restarted_agent_sends_all_that_is_missing(void **state)
{
    for (uint64_t seed = 1; seed <= 10; seed++) {
        struct rng rng = rng_stream(seed, "spool");
        off_t torn = seed % 2 ? 0 : (off_t)seed / 2;
        const char *folder = leave_lease(*state, torn);
        struct holding *holding = holding_recover(folder);
        const Result *result = deliver(holding, rng_below(&rng, EVENTS), &rng, *state);
        assert_int_equal(result->outcome != NULL, !torn);
        holding_free(holding);
        assert_true(tree_remove(folder, &(struct error){0}));
    }
}

static void an_upload_cannot_leave_the_trials_folder(void **state)
{
    const char *folder = leave_lease(*state, 0);
    struct holding *holding = holding_recover(folder);
    static char *const names[] = {"../..", "/etc", "bundles/../../x", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Ack ack = ACK__INIT;
        ack.wanted = MESSAGE_NEW(*state, chunk);
        ack.wanted->name = names[i];
        holding_acknowledged(holding, &ack);
        News news = NEWS__INIT;
        holding_tell(holding, 0, &news, &(size_t){SIZE_MAX}, *state);
        assert_non_null(strstr(news.upload->trouble, "leads out"));
        assert_int_equal(news.upload->data.len, 0);
    }
    holding_free(holding);
    assert_true(tree_remove(folder, &(struct error){0}));
}

static void the_quota_spares_what_reports_point_to(void **state)
{
    enum { LOG_BYTES = 100000, TRIALS = 4 };
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    struct shelf *shelf = shelf_new(LOG_BYTES * 5 / 2);
    struct error err;
    char *logs[TRIALS], *text = memset(arena_alloc(*state, LOG_BYTES), 'x', LOG_BYTES);
    for (int i = 0; i < TRIALS; i++) {
        assert_true(folder_make(arena_printf(*state, "%s/%d/logs", root, i), 0700, &err));
        logs[i] = arena_printf(*state, "%s/%d/logs/primary.log", root, i);
        assert_true(file_write(logs[i], text, LOG_BYTES, 0600, &err));
        shelf_put(shelf, arena_printf(*state, "%s/%d", root, i), i == 0);
    }
    for (int i = 0; i < TRIALS; i++)
        assert_int_equal(access(logs[i], F_OK) == 0, i == 0 || i == TRIALS - 1);
    shelf_free(shelf);
    assert_true(tree_remove(root, &err));
}

static void a_trial_may_be_silent_for_as_long_as_its_steps_wait(void **state)
{
    static const char *const waits[] = {
        "{sleep: 9h}",
        "{repeat: 2, steps: [{one_of: [{wait_log: {pattern: x, timeout: 9h}}]}]}",
        "{workload: {during: [{pause: {duration: 9h}}]}}",
        "{exec: {program: x, timeout: 9h}}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        struct error err;
        const char *text = arena_printf(*state, "lease: {spec: {scenario: {steps: [{sleep: 1s}, %s]}}}", waits[i]);
        const Assignment *assignment = yaml_message_parse(*state, &assignment__descriptor, "lease", text, NULL, &err);
        assert_non_null(assignment);
        assert_int_equal(leases_silence_limit_s(assignment), (9 + 2) * 3600);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_restarted_agent_sends_all_that_is_missing),
        ARENA_TEST(an_upload_cannot_leave_the_trials_folder),
        ARENA_TEST(the_quota_spares_what_reports_point_to),
        ARENA_TEST(a_trial_may_be_silent_for_as_long_as_its_steps_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
