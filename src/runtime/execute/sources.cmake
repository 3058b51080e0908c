ricci_sources(bounded_cache.cpp executable.cpp planning.cpp tuning.cpp)
