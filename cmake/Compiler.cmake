# Language level, warnings and the flags that keep results equal across machines.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# A fused multiply-add rounds once where other machines round twice, which would change the model.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow)
if(TRAINER_WERROR)
  add_compile_options(-Werror)
endif()
