cmake_minimum_required(VERSION 3.21)
project(squall VERSION 0.1.0 DESCRIPTION "A distributed fuzz farm for PostgreSQL and MySQL" LANGUAGES C)

option(SQUALL_WERROR "Treat compiler warnings as errors" OFF)
set(SQUALL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2")
add_compile_definitions(_GNU_SOURCE SQUALL_VERSION="${PROJECT_VERSION}")
if(SQUALL_SANITIZE)
  add_compile_options(-fsanitize=${SQUALL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SQUALL_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/Parts.cmake)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PROTOBUF REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(COMMON_LIBS REQUIRED IMPORTED_TARGET
                  glib-2.0 libzmq yaml-0.1 jansson libpcre2-8 libxxhash libarchive)
pkg_check_modules(COORDINATOR_LIBS REQUIRED IMPORTED_TARGET sqlite3 libmicrohttpd libzstd)
pkg_check_modules(AGENT_LIBS REQUIRED IMPORTED_TARGET libpq libdw libelf)
pkg_search_module(MYSQL REQUIRED IMPORTED_TARGET libmariadb mysqlclient)

add_subdirectory(proto)
squall_part(common USES squall_proto PkgConfig::COMMON_LIBS Threads::Threads m)
squall_part(coordinator USES squall_common PkgConfig::COORDINATOR_LIBS)
squall_part(agent USES squall_common PkgConfig::AGENT_LIBS PkgConfig::MYSQL -l:libstdc++.so.6) # to demangle
squall_part(cli USES squall_coordinator squall_agent)

# Each file in cli/commands is a command.
file(GLOB commands CONFIGURE_DEPENDS cli/commands/*.c)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c" "COMMAND(\\1)")
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT generated/commands.inc CONTENT "${commands}\n")

add_executable(squall cli/main.c)
target_link_libraries(squall PRIVATE squall_cli)
squall_warnings(squall)
install(TARGETS squall)
include(cmake/Packaging.cmake OPTIONAL)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
