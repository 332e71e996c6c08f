pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
trainer_module(write trainer_read)
target_link_libraries(trainer_write PRIVATE nlohmann_json::nlohmann_json PkgConfig::zstd ZLIB::ZLIB)
