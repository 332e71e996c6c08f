trainer_tests(job_vulkan trainer_job)
