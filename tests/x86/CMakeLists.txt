tilery_test(x86 tilery_random_programs tilery_test_runner)
target_include_directories(test_x86 SYSTEM PRIVATE ${TILERY_XBYAK_INCLUDE})
