# Read by cpack for each kind of package. Only the archive carries libraries; the Debian package depends on them.
if(CPACK_GENERATOR STREQUAL "TGZ")
  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_folder)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_folder} trainer libraries /)
endif()
