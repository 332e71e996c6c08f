# The entry points are in every build, so that they keep compiling.
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
trainer_tests(fuzz trainer_job PkgConfig::minizip)
target_sources(test_fuzz PRIVATE ../model/random_model.cpp)

if(TRAINER_FUZZ)
  add_executable(fuzz entry.cpp format_targets.cpp setting_targets.cpp targets.cpp ../model/random_model.cpp)
  target_link_libraries(fuzz PRIVATE trainer_job PkgConfig::minizip)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
