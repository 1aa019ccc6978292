add_executable(example_llama decoder.cpp main.cpp model.cpp)
target_link_libraries(example_llama PRIVATE tilery::tilery)
add_test(NAME example_llama COMMAND example_llama)
