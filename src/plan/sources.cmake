ricci_sources(plan.cpp)
