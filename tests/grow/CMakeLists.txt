trainer_tests(grow trainer_cpu)
# These loop over every row of every node and use no Catch2 macros.
set_source_files_properties(oracle.cpp random_tables.cpp random_cases.cpp PROPERTIES COMPILE_OPTIONS -O1)
