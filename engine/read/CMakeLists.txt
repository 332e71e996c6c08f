pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
trainer_module(read trainer_columns)
target_link_libraries(trainer_read PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB PkgConfig::zstd)
