# Builds and runs the README's C++ example and its calls of the command. tests/python runs the Python example.
set(path ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
file(READ ${path} readme)

if(NOT readme MATCHES "```cpp\n([^`]+)```")
  message(FATAL_ERROR "README.md has no C++ example")
endif()
file(CONFIGURE OUTPUT example.cpp CONTENT "${CMAKE_MATCH_1}" @ONLY)
add_executable(readme_example ${CMAKE_CURRENT_BINARY_DIR}/example.cpp)
target_link_libraries(readme_example PRIVATE tilery::tilery)
add_test(NAME readme_cpp COMMAND readme_example)

if(NOT readme MATCHES "```sh\n(build/tilery[^`]+)```")
  message(FATAL_ERROR "README.md has no example of the command")
endif()
string(REPLACE "build/tilery" "'${PROJECT_BINARY_DIR}/tilery'" commands "${CMAKE_MATCH_1}")
add_test(NAME readme_commands COMMAND sh -ec "${commands}")
