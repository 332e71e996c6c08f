# Language level, warnings and the flags that keep results equal across machines.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
# The program and libtrainer are linked from the same objects.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# With CMAKE_UNITY_BUILD a target is one translation unit, so that a clash of names shows whatever files are added.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# A fused multiply-add rounds once where other machines round twice, which would change the model.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC takes the sources that a unit includes for headers, in which a file-local type would be a mistake.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()
if(TRAINER_WERROR)
  add_compile_options(-Werror)
endif()

if(TRAINER_SANITIZE)
  # Optimising instrumented code takes longer than the tests then save.
  set(CMAKE_CXX_FLAGS_RELEASE "-O0")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  # Clang blames the caller for a deprecated call inside std::stable_sort.
  add_compile_options(-Wno-deprecated-declarations)
  add_link_options(-fsanitize=address,undefined)
endif()

if(TRAINER_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1")
  add_compile_options(-fsanitize=fuzzer-no-link -gline-tables-only)
endif()
