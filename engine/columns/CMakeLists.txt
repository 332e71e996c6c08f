find_package(date REQUIRED)
trainer_module(columns trainer_base)
target_link_libraries(trainer_columns PRIVATE FastFloat::fast_float date::date-tz)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 warns of the date library's parser and of empty optionals, once it has inlined them.
  target_compile_options(trainer_columns PRIVATE -Wno-maybe-uninitialized)
endif()
