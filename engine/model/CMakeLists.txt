find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
trainer_module(model trainer_columns)
target_include_directories(trainer_model SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(trainer_model PRIVATE nlohmann_json::nlohmann_json)
