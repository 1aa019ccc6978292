add_library(tilery_test_runner STATIC bochs.cpp native.cpp qemu.cpp runner.cpp)
target_link_libraries(tilery_test_runner PUBLIC tilery_targets)
target_compile_definitions(tilery_test_runner PRIVATE TILERY_BOCHS_ROM="${CMAKE_CURRENT_SOURCE_DIR}/bochs_rom.s")
add_subdirectory(guest)
