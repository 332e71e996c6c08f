# `cmake --install`, and through `cpack` a Debian package and a relocatable archive.
include(GNUInstallDirs)

# The archive keeps its libraries in a folder of its own. An old-style search path covers their libraries too.
set(bundle_folder lib/trainer)
set_target_properties(trainer PROPERTIES INSTALL_RPATH "$ORIGIN/../${bundle_folder}")
target_link_options(trainer PRIVATE LINKER:--disable-new-dtags)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)

install(TARGETS trainer)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY configs data docs TYPE DOC)

# Installs what `trainer generate KIND` prints, under the data folder.
function(trainer_install_generated kind path)
  set(file ${PROJECT_BINARY_DIR}/generated/${path})
  get_filename_component(build_folder ${file} DIRECTORY)
  get_filename_component(folder ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${build_folder})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:trainer>\" generate ${kind} -o \"${file}\"
                                COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  trainer_install_generated(man man/man1/trainer.1)
  trainer_install_generated(bash bash-completion/completions/trainer)
  trainer_install_generated(zsh zsh/vendor-completions/_trainer)
  trainer_install_generated(fish fish/vendor_completions.d/trainer.fish)
  trainer_install_generated(schema trainer/config.schema.json)
endif()

install(CODE "set(program \"$<TARGET_FILE:trainer>\")
              set(folder \"\${CMAKE_INSTALL_PREFIX}/${bundle_folder}\")
              include(\"${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake\")"
        COMPONENT libraries EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME trainer-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
string(TOLOWER ${CPACK_PACKAGE_FILE_NAME} CPACK_PACKAGE_FILE_NAME)
set(CPACK_PACKAGE_CONTACT "The trainer project" CACHE STRING "The maintainer that packages name")
set(CPACK_PACKAGE_DESCRIPTION "Trains, judges, explains and exports tree models from the command line,
through Vulkan or on the CPU, with the same model on every device.")
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/PackageKinds.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libvulkan1)
include(CPack)
