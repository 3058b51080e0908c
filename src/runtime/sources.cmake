ricci_sources(adopted.cpp launch_log.cpp memory_pool.cpp storage.cpp)
