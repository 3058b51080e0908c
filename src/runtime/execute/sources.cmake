ricci_sources(bounded_cache.cpp executable.cpp)
