file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tilery_test_runner STATIC ${sources})
target_link_libraries(tilery_test_runner PUBLIC tilery_targets)
add_subdirectory(guest)
