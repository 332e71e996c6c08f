pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
trainer_module(data trainer_base)
target_link_libraries(trainer_data PRIVATE FastFloat::fast_float ZLIB::ZLIB PkgConfig::zstd PkgConfig::utf8proc
                                           nlohmann_json::nlohmann_json)
