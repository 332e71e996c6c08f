trainer_tests(job trainer_job)
