add_library(libtrainer SHARED library.cpp)
target_link_libraries(libtrainer PRIVATE trainer_job)
target_compile_definitions(libtrainer PRIVATE TRAINER_VERSION="${PROJECT_VERSION}")
target_link_options(libtrainer PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(libtrainer PROPERTIES OUTPUT_NAME trainer SOVERSION 1 PUBLIC_HEADER ${CMAKE_CURRENT_SOURCE_DIR}/trainer.h
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CXX_VISIBILITY_PRESET hidden)
