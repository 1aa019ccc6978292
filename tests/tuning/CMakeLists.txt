tilery_test(tuning tilery_runtime)
