tilery_test(frontend tilery_compiler)
