ricci_test(plan_test ../api/harness.cpp plan_test.cpp ENVIRONMENT RICCI_CPU=avx2)
set(planner ${RICCI_FOLDERS})
list(FILTER planner INCLUDE REGEX ^plan)
ricci_internal_test(cache_test SOURCES cache_test.cpp
                    USES core notation ir ir_binder ir_rewrite diff ${planner})
