find_package(tomlplusplus REQUIRED)
trainer_module(config trainer_boost)
target_link_libraries(trainer_config PRIVATE tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)
