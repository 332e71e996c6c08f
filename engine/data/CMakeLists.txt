trainer_module(data trainer_base)
