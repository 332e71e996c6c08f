trainer_module(columns trainer_base)
