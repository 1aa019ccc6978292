tilery_test_program(schedules tilery_test_support tilery_runtime nlohmann_json::nlohmann_json)
target_sources(test_schedules PRIVATE ../emulated/native.cpp)

# Their long runs would take half an hour in one process.
set(files */named_test.cpp,*/complex_test.cpp,*/dots_test.cpp)
add_test(NAME schedules_of_kinds COMMAND test_schedules --source-file=${files})
add_test(NAME schedules COMMAND test_schedules --source-file-exclude=${files})
set_tests_properties(schedules schedules_of_kinds PROPERTIES COST 1000)
