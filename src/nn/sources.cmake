ricci_sources(checks.cpp)
