find_package(Catch2 REQUIRED)
add_custom_target(unit_tests)
trainer_add_folders()
