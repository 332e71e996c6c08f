find_package(spdlog REQUIRED)
pkg_check_modules(nettle REQUIRED IMPORTED_TARGET nettle)
trainer_module(base fmt::fmt Threads::Threads)
target_link_libraries(trainer_base PRIVATE spdlog::spdlog PkgConfig::xxhash PkgConfig::nettle)
