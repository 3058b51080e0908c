ricci_sources(available_memory.cpp host_memory.cpp)
