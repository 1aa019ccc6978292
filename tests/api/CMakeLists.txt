tilery_test(api tilery)
