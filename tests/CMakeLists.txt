# Each unit/*_test.c is a cmocka program; any other C file there is shared by them all.
# They build with `--target unit-tests`, so the plain build needs no cmocka.
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  return()
endif()

file(GLOB programs CONFIGURE_DEPENDS unit/*_test.c)
file(GLOB support CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM support ${programs})
add_library(unit_support STATIC EXCLUDE_FROM_ALL ${support})
target_link_libraries(unit_support PUBLIC squall_cli PkgConfig::CMOCKA)
add_custom_target(unit-tests)
foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${program})
  target_link_libraries(${name} PRIVATE unit_support)
  add_dependencies(unit-tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_subdirectory(bench)
add_subdirectory(fuzz)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples examples)
