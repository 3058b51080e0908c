ricci_sources(available_memory.cpp disk_cache.cpp host_memory.cpp)
