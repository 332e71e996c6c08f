trainer_module(boost trainer_grow)
