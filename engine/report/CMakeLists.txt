find_package(pugixml REQUIRED)
trainer_module(report trainer_objective)
target_link_libraries(trainer_report PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)
