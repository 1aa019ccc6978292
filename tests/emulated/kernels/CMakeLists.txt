tilery_test(emulated tilery_test_support tilery_test_runner)
target_sources(test_emulated PRIVATE ${PROJECT_SOURCE_DIR}/tests/frontend/random_problems.cpp)
