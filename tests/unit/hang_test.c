#include "unit.h"

#include <string.h>
#include <unistd.h>

#include "agent/check/hang.h"

/* The second at which a process that gets `share` of a core is judged to hang, and why. */
static int hangs_after(char state, double share, bool waits_for_replica, const char **reason)
{
    struct stall stall = stall_begin(1000, (struct process_sample){state, 7});
    int second = 0;
    for (*reason = NULL; !*reason;) {
        second++;
        *reason =
            stall_judge(&stall, 1000 + second, (struct process_sample){state, 7 + share * second}, waits_for_replica);
    }
    return second;
}

static void each_kind_of_hang_is_told_in_bounded_time(void **state)
{
    (void)state;
    const char *reason;
    assert_in_range(hangs_after('T', 0, false, &reason), 1, 5);
    assert_non_null(strstr(reason, "stopped"));
    assert_in_range(hangs_after('S', 0.01, false, &reason), 10, 20);
    assert_non_null(strstr(reason, "idle"));
    assert_in_range(hangs_after('R', 1, false, &reason), 20, 40);
    assert_non_null(strstr(reason, "kept running"));
}

static void a_crowded_host_a_slow_disk_and_a_replica_get_minutes(void **state)
{
    (void)state;
    const char *reason;
    assert_in_range(hangs_after('R', 0.01, false, &reason), 120, 300);
    assert_in_range(hangs_after('S', 0.05, false, &reason), 120, 300);
    assert_in_range(hangs_after('D', 0, false, &reason), 120, 300);
    assert_in_range(hangs_after('S', 0, true, &reason), 120, 300);
}

static void processes_are_sampled(void **state)
{
    (void)state;
    assert_int_equal(process_sample(getpid()).state, 'R');
    assert_int_equal(process_sample(0).state, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_hang_is_told_in_bounded_time),
        cmocka_unit_test(a_crowded_host_a_slow_disk_and_a_replica_get_minutes),
        cmocka_unit_test(processes_are_sampled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
