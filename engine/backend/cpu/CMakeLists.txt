trainer_module(cpu trainer_boost)
# Only Highway's headers are used: its shared library calibrates a timer for 4 ms whenever a program starts.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
target_include_directories(trainer_cpu SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
# It takes long to compile, and shares nothing with its neighbours.
set_source_files_properties(grow/count.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
trainer_vectorized(grow/kernels.cpp grow/tile_kernels.cpp score/gradients.cpp score/kernels.cpp score/linear.cpp
                   score/metrics.cpp score/order.cpp)
