# What `cmake --install` adds to the program, and the .deb and the tarball that `cpack` makes of it all.
set(manual ${PROJECT_BINARY_DIR}/squall.1)
install(CODE "
  set(PROGRAM \"$<TARGET_FILE:squall>\")
  set(VERSION \"${PROJECT_VERSION}\")
  set(OUTPUT \"${manual}\")
  include(\"${PROJECT_SOURCE_DIR}/cmake/Manual.cmake\")")
install(FILES ${manual}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME squall)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY ansible slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/squall PATTERN keys EXCLUDE PATTERN *.key EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The Squall project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION "Squall runs concurrent SQL against primaries and replicas under random server settings,
checks the answers, and reduces each distinct failure to a short reproducer.")
set(CPACK_PACKAGE_FILE_NAME squall-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "postgresql, mariadb-server-core, valgrind")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
