ricci_sources(plan.cpp scans_and_sorts.cpp)
