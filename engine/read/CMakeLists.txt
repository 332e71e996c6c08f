pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_package(pugixml REQUIRED)
trainer_module(read trainer_columns)
target_include_directories(trainer_read SYSTEM PUBLIC ${TRAINER_DUCKDB_DIR}/include)
target_link_libraries(trainer_read PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml PkgConfig::minizip
                                           PkgConfig::zstd ZLIB::ZLIB ${CMAKE_DL_LIBS})
trainer_vectorized(duckdb/parquet_part.cpp)
