tilery_test(copy tilery_test_support)
target_sources(test_copy PRIVATE ../emulated/native.cpp ../schedules/check.cpp)
