ricci_sources(memory_pool.cpp storage.cpp)
