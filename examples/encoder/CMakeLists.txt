add_library(encoder_model STATIC model.cpp)
target_include_directories(encoder_model PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(encoder_model PUBLIC tilery::tilery)

add_executable(example_encoder main.cpp)
target_link_libraries(example_encoder PRIVATE encoder_model)
add_test(NAME example_encoder COMMAND example_encoder)
