find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
trainer_module(model trainer_columns)
target_include_directories(trainer_model SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(trainer_model PRIVATE nlohmann_json::nlohmann_json)

pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
target_link_libraries(trainer_model PRIVATE PkgConfig::utf8proc)

# The routines that exported C files share, as the entries of a map from name to text.
file(GLOB routines CONFIGURE_DEPENDS formats/c/*.c.in)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${routines})
set(entries "")
foreach(path IN LISTS routines)
  get_filename_component(name ${path} NAME_WE)
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"routines(${text})routines\"},\n")
endforeach()
file(CONFIGURE OUTPUT c_routines.inc CONTENT "@entries@" @ONLY)
target_include_directories(trainer_model PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
