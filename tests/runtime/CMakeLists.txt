tilery_test(runtime tilery_runtime)
add_dependencies(test_runtime tilery)
target_compile_definitions(test_runtime PRIVATE TILERY_LIBRARY="$<TARGET_FILE:tilery>")
# See spies.cpp.
target_link_options(test_runtime PRIVATE LINKER:--wrap=_Znwm,--wrap=pthread_mutex_lock,--wrap=mmap,--wrap=mprotect)
