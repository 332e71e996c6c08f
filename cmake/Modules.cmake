# trainer_module(NAME [LIBRARY..]): the static library trainer_NAME, from every .cpp under the current folder.
function(trainer_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(trainer_${name} STATIC ${sources})
  target_include_directories(trainer_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(trainer_${name} PUBLIC ${ARGN})
  # Nothing can interpose on a hidden symbol, so position-independent code still calls and inlines it directly.
  set_target_properties(trainer_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# trainer_vectorized(SOURCE..): each is a translation unit of its own, with the compiler's loop vectoriser on.
function(trainer_vectorized)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  if(NOT TRAINER_SANITIZE)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O3)
  endif()
endfunction()

# trainer_tests(NAME [LIBRARY..]): the Catch2 program test_NAME, from every .cpp under the current folder.
function(trainer_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE Catch2::Catch2WithMain ${ARGN})
  # Optimising Catch2's macros triples the build time and gains nothing.
  target_compile_options(test_${name} PRIVATE -O0)
  add_dependencies(unit_tests test_${name})
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set(environment TRAINER_VULKAN_VALIDATE=1)
  if(TRAINER_SANITIZE)
    # The validation layer leaks, and the plain build has run it on every case.
    set(environment TRAINER_FEW_CASES=1)
  endif()
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT ${environment})
endfunction()

# Adds each folder of the current one that has a CMakeLists.txt.
function(trainer_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
