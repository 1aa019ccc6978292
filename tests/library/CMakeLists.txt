tilery_test(library tilery)
