# volk loads Vulkan at run time, so the program starts on machines that have no loader.
find_file(VOLK_SOURCE volk.c PATH_SUFFIXES include REQUIRED)
add_library(trainer_volk STATIC ${VOLK_SOURCE})
target_link_libraries(trainer_volk PRIVATE ${CMAKE_DL_LIBS})

trainer_module(compute trainer_base trainer_shaders)
target_link_libraries(trainer_compute PRIVATE trainer_volk)
# Vulkan's structs are filled by name, and the rest of each is meant to be zero.
target_compile_options(trainer_compute PRIVATE -Wno-missing-field-initializers)
