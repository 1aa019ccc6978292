find_package(doctest REQUIRED)
add_library(tilery_test_main STATIC main.cpp)
target_link_libraries(tilery_test_main PUBLIC doctest::doctest)
target_compile_definitions(tilery_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# One test program, `test_NAME`, from the source files of the current folder.
function(tilery_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_compile_options(test_${name} PRIVATE -O1)
  target_compile_definitions(test_${name} PRIVATE TILERY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(test_${name} PRIVATE tilery_test_main ${ARGN})
endfunction()

# Such a program, as one test.
function(tilery_test name)
  tilery_test_program(${name} ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
