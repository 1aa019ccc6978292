# The static AArch64 program that runs jobs under QEMU, for the library `tilery_test_runner`.
set(guest ${PROJECT_BINARY_DIR}/qemu_guest)
set(sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp ${CMAKE_CURRENT_SOURCE_DIR}/../native.cpp)
add_custom_command(
  OUTPUT ${guest}
  COMMAND aarch64-linux-gnu-g++ -std=c++20 -O1 -static -I${PROJECT_SOURCE_DIR} ${sources} -o ${guest}
  DEPENDS ${sources} ../job_file.hpp ../runner.hpp ../../support/guarded.hpp ${PROJECT_SOURCE_DIR}/ir/machine_code.hpp
  VERBATIM)
add_custom_target(tilery_qemu_guest DEPENDS ${guest})
add_dependencies(tilery_test_runner tilery_qemu_guest)
target_compile_definitions(tilery_test_runner PRIVATE TILERY_QEMU_GUEST="${guest}")
