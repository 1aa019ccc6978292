tilery_test_program(schedules tilery_test_support tilery_runtime nlohmann_json::nlohmann_json)
target_sources(test_schedules PRIVATE ../emulated/native.cpp)

# Their long runs would take half an hour in one process.
add_test(NAME schedules COMMAND test_schedules --source-file-exclude=*/named_test.cpp)
add_test(NAME schedules_named COMMAND test_schedules --source-file=*/named_test.cpp)
set_tests_properties(schedules schedules_named PROPERTIES COST 1000)
