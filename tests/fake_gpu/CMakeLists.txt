# A stand-in for the Vulkan loader, which tests/cli/fake_gpu.py puts on the library path.
find_library(VULKAN_LOADER libvulkan.so.1)
add_library(fake_gpu MODULE loader.cpp)
target_compile_definitions(fake_gpu PRIVATE REAL_LOADER="${VULKAN_LOADER}")
target_link_libraries(fake_gpu PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(fake_gpu PROPERTIES OUTPUT_NAME vulkan SUFFIX .so.1)
