# The examples build and run with the unit tests.
add_executable(variable_pool EXCLUDE_FROM_ALL variable_pool.c)
target_link_libraries(variable_pool PRIVATE squall_agent)
squall_warnings(variable_pool)
add_dependencies(unit-tests variable_pool)
add_test(NAME variable_pool_example COMMAND variable_pool)
set_tests_properties(variable_pool_example PROPERTIES
                     PASS_REGULAR_EXPRESSION "ALTER SYSTEM SET my_ext.cache_size = '[0-9]+MB';\nSELECT pg_reload_conf")
