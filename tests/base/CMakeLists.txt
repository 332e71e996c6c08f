trainer_tests(base trainer_base)
