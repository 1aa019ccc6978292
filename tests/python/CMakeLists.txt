# Python can load neither a sanitized module nor another machine's.
if(TILERY_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
add_test(NAME python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR})
