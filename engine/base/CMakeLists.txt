find_package(spdlog REQUIRED)
find_package(TBB REQUIRED)
trainer_module(base fmt::fmt Threads::Threads)
target_link_libraries(trainer_base PRIVATE spdlog::spdlog TBB::tbb PkgConfig::xxhash)
