ricci_sources(host_memory.cpp)
