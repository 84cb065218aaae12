# Each *_bench.c is a program, which scripts/bench builds and runs.
file(GLOB programs CONFIGURE_DEPENDS *_bench.c)
add_custom_target(benchmarks)
foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${program})
  target_link_libraries(${name} PRIVATE squall_cli)
  add_dependencies(benchmarks ${name})
endforeach()
