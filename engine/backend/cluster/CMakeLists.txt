trainer_module(cluster trainer_cpu)
target_link_libraries(trainer_cluster PRIVATE ${CMAKE_DL_LIBS})
trainer_vectorized(packed_cells.cpp)
