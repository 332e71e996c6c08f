trainer_module(cpu trainer_boost)
# Only Highway's headers are used: its shared library calibrates a timer for 4 ms whenever a program starts.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
target_include_directories(trainer_cpu SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
trainer_vectorized(grow/kernels.cpp score/gradients.cpp score/kernels.cpp score/linear.cpp score/metrics.cpp score/order.cpp)
