tilery_test(blas tilery::blas -pthread)

# These preload the library into programs of this host, which have no sanitizer.
if(TILERY_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
add_library(blas_other SHARED programs/other_blas.c)
add_executable(blas_denied_alone programs/denied.c)
add_executable(blas_denied_ahead programs/denied.c)
target_link_libraries(blas_denied_alone PRIVATE tilery::blas)
target_link_libraries(blas_denied_ahead PRIVATE tilery::blas -Wl,--no-as-needed blas_other)
add_test(NAME blas_programs COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_programs.py)
set_tests_properties(blas_programs PROPERTIES ENVIRONMENT "TILERY_BUILD=${PROJECT_BINARY_DIR};TILERY_ARCHITECTURE=${CMAKE_LIBRARY_ARCHITECTURE}")
