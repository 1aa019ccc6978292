tilery_test(copy tilery_runtime)
