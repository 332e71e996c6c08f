add_subdirectory(shaders)
trainer_tests(compute trainer_compute test_shaders)
