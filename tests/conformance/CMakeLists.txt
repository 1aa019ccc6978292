# Python can load neither a sanitized library nor another machine's.
if(TILERY_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
set(TILERY_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has NumPy")

function(conformance_test name)
  add_test(NAME conformance_${name} COMMAND ${TILERY_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py
                                            --lib $<TARGET_FILE:tilery> ${ARGN})
endfunction()

file(GLOB cases CONFIGURE_DEPENDS cases/*.txt)
conformance_test(cases ${cases})
conformance_test(random --random 400 --full-random 5000)
list(FILTER cases EXCLUDE REGEX "/large\\.txt$")
conformance_test(interpreter ${cases} --random 80 --full-random 1000 --seed 1)
set_tests_properties(conformance_interpreter PROPERTIES ENVIRONMENT TILERY_TARGET=interpreter)
