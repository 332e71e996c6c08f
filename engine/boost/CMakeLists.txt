trainer_module(boost trainer_model)
