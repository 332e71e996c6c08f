# The oracle and its cases, which the Vulkan grower's tests use too.
add_library(grow_cases STATIC compare.cpp oracle.cpp random_cases.cpp random_tables.cpp shard_check.cpp)
target_link_libraries(grow_cases PUBLIC trainer_boost)

trainer_tests(grow trainer_cpu grow_cases)
get_target_property(sources test_grow SOURCES)
list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
set_target_properties(test_grow PROPERTIES SOURCES "${sources}")
