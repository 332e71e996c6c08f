# The random cases, which the Vulkan scorer's tests use too.
add_library(score_cases STATIC cases.cpp)
target_link_libraries(score_cases PUBLIC trainer_cpu)

trainer_tests(score score_cases)
get_target_property(sources test_score SOURCES)
list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
set_target_properties(test_score PROPERTIES SOURCES "${sources}")
