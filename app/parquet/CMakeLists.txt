# The optional helper trainer-parquet. scripts/build-parquet.sh installs Apache Arrow and sets the prefix.
set(TRAINER_ARROW_PREFIX "" CACHE PATH "Where Apache Arrow is installed; empty leaves out trainer-parquet")
if(NOT TRAINER_ARROW_PREFIX)
  return()
endif()

# The prefix is kept off CMake's search path, where its other libraries would shadow the system's.
set(arrow_libraries ${TRAINER_ARROW_PREFIX}/lib)
add_executable(trainer-parquet main.cpp columns.cpp)
target_include_directories(trainer-parquet PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(trainer-parquet SYSTEM PRIVATE ${TRAINER_ARROW_PREFIX}/include)
# conda-forge's Arrow needs the newer C++ runtime that lies beside it.
target_link_directories(trainer-parquet PRIVATE ${arrow_libraries})
target_link_libraries(trainer-parquet PRIVATE parquet arrow Threads::Threads)
set_target_properties(trainer-parquet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                                 INSTALL_RPATH ${arrow_libraries})
install(TARGETS trainer-parquet COMPONENT parquet EXCLUDE_FROM_ALL)
