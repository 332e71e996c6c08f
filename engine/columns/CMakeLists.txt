find_package(date REQUIRED)
trainer_module(columns trainer_base)
target_link_libraries(trainer_columns PRIVATE FastFloat::fast_float date::date-tz)
