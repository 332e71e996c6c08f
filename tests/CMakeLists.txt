find_package(Catch2 REQUIRED)
trainer_add_folders()
