#include "unit.h"

#include "common/signature.h"
#include "findings.h"

static struct signature sign(struct arena *arena, const char *yaml)
{
    return signature_of(finding_from(arena, yaml), arena);
}

static void a_crash_is_its_signal_and_top_frames(void **state)
{
    struct signature plain =
        sign(*state, "{code: SIGSEGV, message: PID 12 died, frames: [ExecMerge, ExecA, ExecB, main]}");
    assert_string_equal(plain.text, "crash SIGSEGV in ExecMerge < ExecA < ExecB");
    assert_string_equal(plain.title, "SIGSEGV in ExecMerge");
    assert_false(plain.weak);
    assert_string_equal(sign(*state, "{code: SIGSEGV, frames: [__memmove_avx_unaligned, ExecMerge.isra.0+0x1f, ExecA, "
                                     "ExecA.cold, '?\?', ExecB, other]}")
                            .id,
                        plain.id);
    assert_string_not_equal(sign(*state, "{code: SIGSEGV, frames: [ExecMerge, ExecA, ExecC]}").id, plain.id);
    assert_string_not_equal(sign(*state, "{code: SIGBUS, frames: [ExecMerge, ExecA, ExecB]}").id, plain.id);
    assert_string_equal(sign(*state, "{code: SIGSEGV, frames: ['my_print_stacktrace(unsigned char const*, long)', "
                                     "handle_fatal_signal, '?\?', 'Field<A<int>, 3>::val(String*) const', "
                                     "'(anonymous namespace)::f2()']}")
                            .text,
                        "crash SIGSEGV in Field::val < f2");
    assert_true(sign(*state, "{code: SIGSEGV}").weak);
    assert_true(sign(*state, "{code: SIGSEGV, frames: ['0x55aa', ExecA]}").weak);
}

static void an_assertion_loses_its_line_but_not_its_expression(void **state)
{
    static const char *const cases[][2] = {
        {"TRAP: failed Assert(\"n > 0\"), File: \"heapam.c\", Line: 12, PID: 77", "Assertion (n > 0) in f"},
        {"TRAP: FailedAssertion(\"n > 1\", File: \"heapam.c\", Line: 12, PID: 77)", "Assertion (n > 1) in f"},
        {"[InnoDB] Assertion failure: row0upd.cc:476:len < 4 thread 1403", "Assertion (len < 4) in f"},
        {"[InnoDB] Assertion failure: data0type.ic:476 thread 1403", "Assertion (data0type.ic) in f"},
        {"InnoDB: Assertion failure in file ./storage/btr0cur.cc line 9", "Assertion (btr0cur.cc) in f"},
        {"mysqld: /src/item.cc:81: void f(): Assertion `!a || b' failed.", "Assertion (!a || b) in f"},
        {"PANIC:  could not locate block 12 of \"t3\"", "Panic (could not locate block _ of _) in f"},
        {"==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60",
         "AddressSanitizer: heap-use-after-free in f"},
    };
    Finding *finding = finding_from(*state, "{code: SIGABRT, frames: ['?\?', raise, abort, ExceptionalCondition, f]}");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        finding->message = (char *)cases[i][0];
        assert_string_equal(signature_of(finding, *state).title, cases[i][1]);
    }
}

static void a_long_panic_is_the_same_whatever_its_numbers_and_callers(void **state)
{
    g_autofree char *words = g_strnfill(200, 'w');
    Finding *one = finding_from(*state, "{code: SIGABRT, frames: [croak, enqueue]}");
    Finding *other = finding_from(*state, "{code: SIGABRT, frames: [croak, write_alone]}");
    one->message = arena_printf(*state, "[FATAL] page 7 is %s", words);
    other->message = arena_printf(*state, "[FATAL] page 1234 is %s", words);
    assert_string_equal(signature_of(one, *state).text, signature_of(other, *state).text);
}

static void a_plan_s_shape_is_no_part_of_a_signature(void **state)
{
    const Finding *crash = finding_from(*state, "{code: SIGSEGV, frames: [ExecInitSetOp, ExecInitNode, ExecInitSort]}");
    assert_string_equal(signature_of(crash, *state).text, "crash SIGSEGV in ExecInitSetOp < ExecInitNode");
}

static void where_a_page_s_redo_goes_wrong_says_nothing(void **state)
{
    const Finding *one = finding_from(*state, "{code: SIGSEGV, frames: [f, 'recv_parse_or_apply_log_rec_body(int)']}");
    const Finding *other =
        finding_from(*state, "{code: SIGABRT, frames: [abort, g, recv_parse_or_apply_log_rec_body]}");
    assert_true(signature_same_failure(one, other) && signature_of(one, *state).weak);
}

static void a_replay_may_show_more_or_less_of_a_stack(void **state)
{
    const Finding *whole = finding_from(*state, "{code: SIGSEGV, frames: [scan, plan, main]}");
    const Finding *cut = finding_from(*state, "{code: SIGSEGV, frames: [scan]}");
    assert_true(signature_same_failure(whole, cut) && signature_same_failure(cut, whole));
    assert_true(signature_same_failure(whole, finding_from(*state, "{code: SIGSEGV}")));
    assert_false(signature_same_failure(cut, finding_from(*state, "{code: SIGSEGV, frames: [scanner, plan]}")));
    assert_false(signature_same_failure(whole, finding_from(*state, "{code: SIGSEGV, frames: [scan, other]}")));
    assert_false(signature_same_failure(whole, finding_from(*state, "{code: SIGABRT}")));
}

static void names_and_numbers_are_masked(void **state)
{
    static const char *const cases[][2] = {
        {"could not read block 89 in file \"base/5/16384\": read only 0 of 8192 bytes",
         "could not read block _ in file _: read only _ of _ bytes"},
        {"Can't find record in 'it's', for key `a`.`b`", "Can't find record in _, for key _"},
        {"heap tuple (12,3) of pg_toast_77 at 0/1A2B and A/FF", "heap tuple (_) of _ at _ and _"},
        {"wrong phnullingrels (b 4 5) (expected (b)) for 2", "wrong phnullingrels (b) (expected (b)) for _"},
        {"Could not execute Update_rows_partial event", "Could not execute _ event"},
        {"Got error 124 - 'Wrong index' from storage engine", "Got error 124 - _ from storage engine"},
        {"not found on update: TUPLE (2 fields): {[4] B(0x8042)} at: RECORD", "not found on update: TUPLE (_ fields)"},
        {"rows 1, -2, 3.5 of w1_t0 are gone.", "rows _ of _ are gone."},
        {"cannot open /dev/shm/squall-aBcD/data:\n\tread/write \033 error", "cannot open _: read/write error"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(signature_mask(cases[i][0], *state), cases[i][1]);
    assert_true(g_utf8_validate(signature_mask("bad \xff\xc3", *state), -1, NULL));
    assert_string_equal(sign(*state, "{kind: internal-error, code: XX000, frames: find_base_rel, "
                                     "message: no relation entry for relid 2}")
                            .text,
                        "internal-error XX000 in find_base_rel: no relation entry for relid _");
}

static void a_wrong_result_is_coarse_until_it_is_reduced(void **state)
{
    Finding *first =
        finding_from(*state, "{kind: wrong-result, check: settings, message: a, features: [window, lateral], "
                             "culprits: {enable_memoize: off}}");
    Finding *second = finding_from(*state, "{kind: wrong-result, check: settings, message: b, features: [rollup]}");
    assert_true(signature_of(first, *state).coarse);
    assert_string_equal(signature_of(first, *state).id, signature_of(second, *state).id);
    first->reduced = second->reduced = true;
    assert_string_equal(signature_of(first, *state).text,
                        "wrong-result settings reduced with lateral, window under enable_memoize");
    assert_true(signature_same_failure(first, second));
    second->check = "fence";
    assert_false(signature_same_failure(first, second));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_crash_is_its_signal_and_top_frames),
        ARENA_TEST(an_assertion_loses_its_line_but_not_its_expression),
        ARENA_TEST(a_long_panic_is_the_same_whatever_its_numbers_and_callers),
        ARENA_TEST(a_plan_s_shape_is_no_part_of_a_signature),
        ARENA_TEST(where_a_page_s_redo_goes_wrong_says_nothing),
        ARENA_TEST(a_replay_may_show_more_or_less_of_a_stack),
        ARENA_TEST(names_and_numbers_are_masked),
        ARENA_TEST(a_wrong_result_is_coarse_until_it_is_reduced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
