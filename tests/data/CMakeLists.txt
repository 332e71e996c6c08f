trainer_tests(data trainer_data)
