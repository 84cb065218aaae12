#include "unit.h"

#include "agent/check/structure.h"

static void only_a_named_secondary_index_is_told_from_the_table(G_GNUC_UNUSED void **state)
{
    assert_true(damage_is_in_secondary_index("InnoDB: Index 't0_ix1' contains 9 entries, should be 10."));
    assert_true(damage_is_in_secondary_index("InnoDB: The B-tree of index t0_ix1 is corrupted."));
    assert_false(damage_is_in_secondary_index("InnoDB: The B-tree of index PRIMARY is corrupted."));
    assert_false(damage_is_in_secondary_index("InnoDB: Index 'GEN_CLUST_INDEX' is marked as corrupted"));
    assert_false(damage_is_in_secondary_index("InnoDB: Tablespace is missing for table t0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_named_secondary_index_is_told_from_the_table)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
