ricci_sources(bounded_cache.cpp building.cpp executable.cpp planning.cpp tuning.cpp)
