function(squall_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wno-format-nonliteral
                         -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wno-missing-field-initializers $<$<BOOL:${SQUALL_WERROR}>:-Werror>)
endfunction()

# A library of every C file under `folder`. Only its users can include "folder/...", so a wrong include fails to build.
# Its data files (YAML, SQL, HTML, CSS, JavaScript) are compiled in as `<folder>_files`; see common/embedded.h.
function(squall_part folder)
  cmake_parse_arguments(PART "" "" USES ${ARGN})
  set(root ${PROJECT_SOURCE_DIR}/${folder})
  set(exported ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${exported})
  file(CREATE_LINK ${root} ${exported}/${folder} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/*.c)
  list(REMOVE_ITEM sources ${root}/main.c)
  file(GLOB_RECURSE data CONFIGURE_DEPENDS ${root}/*.yaml ${root}/*.sql ${root}/*.html ${root}/*.css ${root}/*.js)
  set(embedded ${PROJECT_BINARY_DIR}/generated/${folder}_files.c)
  add_custom_command(OUTPUT ${embedded} DEPENDS ${data} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} -DSYMBOL=${folder}_files "-DFILES=${data}" -DOUTPUT=${embedded}
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

  add_library(squall_${folder} STATIC ${sources} ${embedded})
  target_include_directories(squall_${folder} PUBLIC ${exported})
  target_link_libraries(squall_${folder} PUBLIC ${PART_USES})
  squall_warnings(squall_${folder})
endfunction()
