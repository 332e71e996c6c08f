trainer_tests(model trainer_predict)
