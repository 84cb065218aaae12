#include "unit.h"

#include "common/event.h"

static void values_are_bare_or_quoted(void **state)
{
    g_autoptr(GString) line = g_string_new(NULL);
    event_print(line, event_new(*state, "STEP", "a", "x_1./:-", "b", "", "c", "two words", "d", "\\\"\n\r", NULL));
    assert_string_equal(line->str, "STEP a=x_1./:- b=\"\" c=\"two words\" d=\"\\\\\\\"\\n\\r\"\n");
}

static void no_part_can_forge_a_line_or_steer_a_terminal(void **state)
{
    g_autoptr(GString) line = g_string_new(NULL);
    event_print(line, event_new(*state, "A\nOUTCOME", "x=1 y", "\033[2J", NULL));
    assert_string_equal(line->str, "A_OUTCOME x_1_y=\"?[2J\"\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(values_are_bare_or_quoted),
        ARENA_TEST(no_part_can_forge_a_line_or_steer_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
