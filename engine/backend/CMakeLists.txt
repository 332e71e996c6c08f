trainer_add_folders()
