# The entry points are in every build, so that they keep compiling.
trainer_tests(fuzz trainer_job)
target_sources(test_fuzz PRIVATE ../model/random_model.cpp)

if(TRAINER_FUZZ)
  add_executable(fuzz entry.cpp targets.cpp ../model/random_model.cpp)
  target_link_libraries(fuzz PRIVATE trainer_job)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
