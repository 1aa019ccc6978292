tilery_test(arm tilery_runtime tilery_test_runner)
target_compile_definitions(test_arm PRIVATE TILERY_BINARY_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(test_arm tilery tilery_cli)
