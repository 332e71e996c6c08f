cmake_minimum_required(VERSION 3.25)
project(trainer VERSION 0.1.0 DESCRIPTION "Gradient-boosted trees on any GPU" LANGUAGES C CXX)

option(TRAINER_WERROR "Treat compiler warnings as errors" OFF)
option(TRAINER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TRAINER_TESTS "Build the tests" ON)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

add_subdirectory(shaders)
add_subdirectory(engine)
add_subdirectory(app)
include(cmake/Packaging.cmake)
if(TRAINER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
