trainer_tests(model_vulkan trainer_predict)
target_sources(test_model_vulkan PRIVATE ../model/random_model.cpp)
