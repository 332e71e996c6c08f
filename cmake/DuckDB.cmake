# DuckDB reads and writes Parquet and runs queries. Debian has no package of it, so the first configuration fetches
# conda-forge's. The program loads it only when a job needs it.
set(TRAINER_DUCKDB_DIR ${PROJECT_SOURCE_DIR}/.deps/duckdb-${CMAKE_SYSTEM_PROCESSOR}
    CACHE PATH "Holds include/duckdb.h and lib/libduckdb.so; they are fetched if it does not exist")
if(NOT EXISTS ${TRAINER_DUCKDB_DIR})
  message(NOTICE "fetching DuckDB into ${TRAINER_DUCKDB_DIR}")
  find_package(Python3 REQUIRED)
  set(fetcher ${PROJECT_BINARY_DIR}/fetcher)
  execute_process(COMMAND ${Python3_EXECUTABLE} -m venv ${fetcher} COMMAND_ERROR_IS_FATAL ANY)
  # Under pip, these variables would hide the new environment's own packages.
  set(python ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PYTHONNOUSERSITE ${fetcher}/bin/python)
  execute_process(COMMAND ${python} -m pip install -q --disable-pip-version-check py-rattler==0.30.0
                  COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${python} ${PROJECT_SOURCE_DIR}/scripts/fetch_duckdb.py ${TRAINER_DUCKDB_DIR}
                          ${CMAKE_SYSTEM_PROCESSOR} COMMAND_ERROR_IS_FATAL ANY)
  file(REMOVE_RECURSE ${fetcher})
endif()

file(CREATE_LINK ${TRAINER_DUCKDB_DIR}/lib ${PROJECT_BINARY_DIR}/duckdb SYMBOLIC)
install(DIRECTORY ${TRAINER_DUCKDB_DIR}/lib/ DESTINATION lib/trainer/duckdb COMPONENT program)
install(DIRECTORY ${TRAINER_DUCKDB_DIR}/licences/ DESTINATION lib/trainer/licences COMPONENT program OPTIONAL)
