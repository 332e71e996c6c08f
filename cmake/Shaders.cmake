find_program(GLSLANG_VALIDATOR glslangValidator REQUIRED)

# Sets `result` to the names on a shader's `// variants:` line.
function(trainer_shader_variants source result)
  file(STRINGS ${source} line REGEX "^// variants:" LIMIT_COUNT 1)
  string(REGEX REPLACE "^// variants:" "" line "${line}")
  separate_arguments(variants UNIX_COMMAND "${line}")
  set(${result} ${variants} PARENT_SCOPE)
endfunction()

# trainer_shader_library(TARGET): a library whose function TARGET() lists the SPIR-V of every .comp under the current
# folder, each under its path from there, less the extension.
function(trainer_shader_library target)
  file(GLOB_RECURSE shaders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.comp)
  set(embedded "")
  set(entries "")
  set(headers "")
  foreach(shader IN LISTS shaders)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/${shader})
    string(REGEX REPLACE "\\.comp$" "" name ${shader})
    trainer_shader_variants(${source} variants)
    # The variants line is read here, so editing it must configure again.
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    foreach(variant "" ${variants})
      string(MAKE_C_IDENTIFIER "spirv_${name}_${variant}" symbol)
      string(REPLACE "+" ";" defines "${variant}")
      list(TRANSFORM defines PREPEND -D)
      set(header ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.inc)
      add_custom_command(
        OUTPUT ${header}
        COMMAND ${GLSLANG_VALIDATOR} --quiet --target-env vulkan1.2 -I${PROJECT_SOURCE_DIR} ${defines}
                --vn ${symbol} --depfile ${header}.d -o ${header} ${source}
        DEPENDS ${source}
        DEPFILE ${header}.d
        COMMENT "Compiling shader ${name} ${variant}"
        VERBATIM)
      list(APPEND headers ${header})
      string(APPEND embedded "#include \"${symbol}.inc\"\n")
      string(APPEND entries "    {\"${name}\", \"${variant}\", ${symbol}},\n")
    endforeach()
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/shaders.cpp.in ${target}.cpp @ONLY)
  add_library(${target} STATIC ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp ${headers})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
endfunction()
