trainer_tests(model_vulkan trainer_inference)
target_sources(test_model_vulkan PRIVATE ../model/random_model.cpp)
