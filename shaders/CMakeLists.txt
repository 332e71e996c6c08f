# Compiles every .comp under this folder to SPIR-V, and embeds the results in the library trainer_shaders.
include(${PROJECT_SOURCE_DIR}/cmake/Shaders.cmake)
trainer_shader_library(trainer_shaders)
