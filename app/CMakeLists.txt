find_package(CLI11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp)
add_executable(trainer ${sources})
target_link_libraries(trainer PRIVATE trainer_job CLI11::CLI11)
set_target_properties(trainer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS TRAINER_VERSION="${PROJECT_VERSION}")
# Parsing a dozen arguments takes microseconds either way, and optimising CLI11 takes half a minute.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_subdirectory(library)
