# Libraries that several modules use. A library with one user is found in that module's folder.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(FastFloat REQUIRED)
find_package(ZLIB REQUIRED)
target_compile_definitions(ZLIB::ZLIB INTERFACE ZLIB_CONST)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
