trainer_tests(boost trainer_boost)
