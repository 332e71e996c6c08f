trainer_module(model trainer_data)
