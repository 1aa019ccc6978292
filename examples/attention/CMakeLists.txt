add_library(attention_decoder STATIC decoder.c)
target_link_libraries(attention_decoder PUBLIC m)

add_executable(example_attention compiled.c)
target_link_libraries(example_attention PRIVATE attention_decoder tilery::tilery)
add_test(NAME example_attention COMMAND example_attention)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/attention.o ${generated}/attention.h
  COMMAND tilery_cli emit ${CMAKE_CURRENT_SOURCE_DIR}/kernels.txt --name attention -o ${generated}
  DEPENDS tilery_cli kernels.txt)
add_executable(example_attention_emitted emitted.c ${generated}/attention.o ${generated}/attention.h)
target_include_directories(example_attention_emitted PRIVATE ${generated})
target_link_libraries(example_attention_emitted PRIVATE attention_decoder)
add_test(NAME example_attention_emitted COMMAND example_attention_emitted)
