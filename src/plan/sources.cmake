ricci_sources(describe.cpp plan.cpp)
