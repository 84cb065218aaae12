/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/arena.h"

/* A test that gets a fresh arena as `*state`. */
#define ARENA_TEST(test) cmocka_unit_test_setup_teardown(test, unit_arena_setup, unit_arena_teardown)

int unit_arena_setup(void **state);
int unit_arena_teardown(void **state);
