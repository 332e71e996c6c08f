pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
trainer_module(read trainer_columns trainer_dataset)
target_link_libraries(trainer_read PRIVATE FastFloat::fast_float ZLIB::ZLIB PkgConfig::zstd PkgConfig::utf8proc)
