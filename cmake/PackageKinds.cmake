# Read by cpack for each kind of package. One for Debian depends on Debian's libraries, unless it is portable.
if(CPACK_GENERATOR STREQUAL "TGZ" OR CPACK_TRAINER_PORTABLE)
  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_folder)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_folder} trainer libraries /)
endif()
