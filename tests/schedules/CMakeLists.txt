tilery_test(schedules tilery_test_support)
target_sources(test_schedules PRIVATE ../emulated/native.cpp)
