tilery_test(cli tilery_commands)

# These run the program itself, as a process of this host.
if(NOT CMAKE_CROSSCOMPILING)
  foreach(name commands complex explain named plot quantized run tune)
    add_test(NAME cli_${name} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
    set_tests_properties(cli_${name} PROPERTIES ENVIRONMENT TILERY_PROGRAM=$<TARGET_FILE:tilery_cli>)
  endforeach()
endif()
