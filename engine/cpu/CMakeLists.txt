trainer_module(cpu trainer_boost)
