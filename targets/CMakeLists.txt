file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(tilery_targets STATIC ${sources})
target_link_libraries(tilery_targets PUBLIC tilery_ir)

find_path(TILERY_XBYAK_INCLUDE xbyak/xbyak.h REQUIRED NO_CMAKE_FIND_ROOT_PATH)
target_include_directories(tilery_targets SYSTEM PRIVATE ${TILERY_XBYAK_INCLUDE})
# Xbyak otherwise includes <iostream>, whose constructor would run when the library is loaded.
target_compile_definitions(tilery_targets PRIVATE NDEBUG)

add_subdirectory(llvm)
