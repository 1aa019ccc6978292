tilery_test(layers)
