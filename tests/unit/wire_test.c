#include "unit.h"

#include <string.h>

#include "common/envelope.h"
#include "common/files.h"
#include "common/key.h"
#include "common/message.h"
#include "coordinator/service.h"

static Envelope *round_trip(Envelope *envelope, struct arena *arena, struct error *err)
{
    g_autoptr(GBytes) bytes = envelope_pack(envelope);
    return envelope_unpack(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), arena, err);
}

static Envelope *nested_steps(unsigned depth, struct arena *arena)
{
    Envelope *envelope = MESSAGE_NEW(arena, envelope);
    envelope->request = MESSAGE_NEW(arena, request);
    SweepRequest *sweep = envelope->request->submit = MESSAGE_NEW(arena, sweep_request);
    ARENA_PUSH(arena, sweep, scenarios, MESSAGE_NEW(arena, scenario));
    ARENA_PUSH(arena, sweep->scenarios[0], steps, MESSAGE_NEW(arena, step));
    for (Step *step = sweep->scenarios[0]->steps[0]; depth > 0; step = step->steps[0], depth--)
        ARENA_PUSH(arena, step, steps, MESSAGE_NEW(arena, step));
    return envelope;
}

static void nesting_has_a_limit(void **state)
{
    struct error err;
    assert_non_null(round_trip(nested_steps(ENVELOPE_DEPTH_LIMIT - 4, *state), *state, &err));
    assert_null(round_trip(nested_steps(ENVELOPE_DEPTH_LIMIT - 3, *state), *state, &err));
    assert_non_null(strstr(err.message, "100 levels"));
}

static void the_number_of_fields_has_a_limit(void **state)
{
    Envelope *envelope = MESSAGE_NEW(*state, envelope);
    envelope->news = MESSAGE_NEW(*state, news);
    Batch *empty = MESSAGE_NEW(*state, batch);
    for (size_t i = 0; i < ENVELOPE_PART_LIMIT; i++)
        ARENA_PUSH(*state, envelope->news, batches, empty);
    assert_null(round_trip(envelope, *state, &(struct error){0}));
}

static void another_protocol_still_tells_its_version(void **state)
{
    /* Protocol 9, and a field 5 that is no News. */
    static const uint8_t bytes[] = {0x08, 9, 0x2a, 2, 0xff, 0xff};
    const Envelope *envelope = envelope_unpack(bytes, sizeof bytes, *state, &(struct error){0});
    assert_int_equal(envelope->protocol, 9);
    assert_null(envelope->news);
}

static void a_key_file_is_read_as_editors_save_it(G_GNUC_UNUSED void **state)
{
    struct key coordinator = key_new("coordinator", "coordinator", NULL);
    /* Z85 has # and = among its digits, so many keys are tried. */
    for (int i = 0; i < 100; i++) {
        struct key made = key_new("a", ROLE_AGENT, &coordinator), read = {0};
        g_autofree char *text = key_format(&made);
        g_autoptr(GString) saved = g_string_new("\xef\xbb\xbf");
        g_string_replace(g_string_append(saved, text), "\n", " \r\n", 0);
        assert_true(key_parse(saved->str, &read, &(struct error){0}));
        assert_memory_equal(&made, &read, sizeof made);
    }
}

static void a_damaged_key_file_is_refused_without_its_secret(G_GNUC_UNUSED void **state)
{
    struct key made = key_new("a", ROLE_AGENT, NULL), read;
    g_autofree char *text = key_format(&made);
    for (size_t length = 0; length + 1 < strlen(text); length++) {
        g_autofree char *cut = g_strndup(text, length);
        struct error err;
        assert_false(key_parse(cut, &read, &err));
        assert_null(strstr(err.message, made.secret_key));
    }
}

static void count_reply(G_GNUC_UNUSED const struct route *route, G_GNUC_UNUSED GBytes *envelope, void *replies)
{
    ++*(size_t *)replies;
}

static void a_link_past_its_rate_is_ignored_and_no_other(G_GNUC_UNUSED void **state)
{
    enum { RATE = 1000 };
    g_autofree char *dir = g_dir_make_tmp(NULL, NULL);
    size_t replies = 0, sent = 0;
    struct error err;
    struct service *service = service_open(
        &(struct service_options){.dir = dir, .lease_timeout_ms = 60000, .send = count_reply, .data = &replies}, &err);
    for (; replies == sent && sent < 1000 * (size_t)RATE; sent++) {
        service_begin(service);
        service_take(service, &(struct letter){.route.id = {1}});
        service_end(service);
    }
    assert_in_range(replies, RATE, sent - 1);
    service_begin(service);
    service_take(service, &(struct letter){.route.id = {2}});
    service_end(service);
    assert_int_equal(replies, sent);
    service_close(service);
    assert_true(tree_remove(dir, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(nesting_has_a_limit),
        cmocka_unit_test(a_link_past_its_rate_is_ignored_and_no_other),
        ARENA_TEST(the_number_of_fields_has_a_limit),
        ARENA_TEST(another_protocol_still_tells_its_version),
        cmocka_unit_test(a_key_file_is_read_as_editors_save_it),
        cmocka_unit_test(a_damaged_key_file_is_refused_without_its_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
