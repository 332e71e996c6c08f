# `cmake --install`, and through `cpack` a Debian package and a relocatable archive. The wheel takes the components
# `program` and `libraries`.
include(GNUInstallDirs)
set(TRAINER_TOOLCHAIN "" CACHE PATH "The portable toolchain of scripts/package.sh, whose libraries every package carries")

# Bundled libraries have a folder of their own. An old-style search path covers their libraries too.
foreach(target trainer libtrainer)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/trainer")
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS trainer)
install(TARGETS libtrainer LIBRARY DESTINATION lib NAMELINK_COMPONENT manual PUBLIC_HEADER DESTINATION include)

# The full text of our licence, and the notices of the libraries that are compiled in.
set(licences lib/trainer/licences)
install(FILES LICENSE /usr/share/common-licenses/Apache-2.0 DESTINATION ${licences}/trainer OPTIONAL)
foreach(package libcli11-dev libfast-float-dev libhwy-dev libprotozero-dev libvulkan-dev libvulkan-volk-dev
        nlohmann-json3-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${licences}/${package} OPTIONAL)
endforeach()
if(TRAINER_TOOLCHAIN)
  install(DIRECTORY ${TRAINER_TOOLCHAIN}/licences/ DESTINATION ${licences})
  # conda-forge's date library looks for the time zones in ../share from its own folder.
  install(DIRECTORY ${TRAINER_TOOLCHAIN}/share/zoneinfo DESTINATION lib/share)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME manual)
install(FILES README.md TYPE DOC OPTIONAL)
install(FILES LICENSE TYPE DOC RENAME copyright)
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
              set(soname \"$<TARGET_SONAME_FILE_NAME:libtrainer>\")
              set(strip \"${CMAKE_STRIP}\")
              set(toolchain \"${TRAINER_TOOLCHAIN}\")
              include(\"${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake\")"
        COMPONENT libraries EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME trainer-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
string(TOLOWER ${CPACK_PACKAGE_FILE_NAME} CPACK_PACKAGE_FILE_NAME)
set(CPACK_PACKAGE_CONTACT "The trainer project" CACHE STRING "The maintainer that packages name")
set(CPACK_PACKAGE_DESCRIPTION "Trains, judges, explains and exports tree models from the command line,
through Vulkan or on the CPU, with the same model on every device.
Its licence is Apache-2.0.")
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/PackageKinds.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
if(TRAINER_TOOLCHAIN)
  set(CPACK_TRAINER_PORTABLE ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28)")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libvulkan1)
include(CPack)
