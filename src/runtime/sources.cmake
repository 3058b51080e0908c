ricci_sources(adopted.cpp memory_pool.cpp storage.cpp)
