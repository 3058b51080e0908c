ricci_sources(adopted.cpp checks.cpp launch_log.cpp memory_pool.cpp storage.cpp)
