# Run at install time: copies the shared libraries of the installed program and libtrainer into lib/trainer.
#
# Each gets a name of its own, because a process that loads libtrainer may hold an older library of the usual name, and a
# GPU driver may need a newer one. glibc opens libgcc_s by name, so that keeps its own. The C and C++ runtimes come along
# only from a portable toolchain.
set(root $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
set(folder ${root}/lib/trainer)
set(systems "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
if(NOT toolchain)
  list(APPEND systems "^lib(gcc_s|stdc\\+\\+)\\.so")
endif()
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries PRE_EXCLUDE_REGEXES ${systems})

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(MAKE_DIRECTORY ${folder})
set(renames "")
set(copies "")
foreach(library IN LISTS libraries)
  get_filename_component(name ${library} NAME)
  set(own_name ${name})
  if(NOT name MATCHES "^libgcc_s")
    string(REPLACE ".so" "-trainer.so" own_name ${name})
    list(APPEND renames --replace-needed ${name} ${own_name})
  endif()
  run(${strip} --strip-unneeded -o ${folder}/${own_name} ${library})
  run(patchelf --set-soname ${own_name} ${folder}/${own_name})
  list(APPEND copies ${folder}/${own_name})
  if(NOT toolchain)
    execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" package "${owner}")
    file(GLOB notice /usr/share/doc/${package}/copyright)
    file(INSTALL ${notice} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/trainer/licences/${package})
  endif()
endforeach()

set(users ${root}/bin/trainer ${root}/lib/${soname})
foreach(file IN LISTS copies users)
  run(patchelf ${renames} ${file})
endforeach()
run(patchelf --force-rpath --set-rpath $ORIGIN ${copies})
run(patchelf --force-rpath --set-rpath $ORIGIN/../lib/trainer ${users})
# The compiler gives the plug-ins a path into its own folder.
file(GLOB plugins ${folder}/trainer-*.so)
foreach(plugin IN LISTS plugins)
  run(patchelf --remove-rpath ${plugin})
endforeach()

if(toolchain)
  file(GLOB duckdb ${folder}/duckdb/*)
  run(python3 ${CMAKE_CURRENT_LIST_DIR}/../scripts/isolate_runtime.py ${copies} ${users} ${duckdb})
endif()
