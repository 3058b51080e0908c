ricci_sources(bounded_cache.cpp building.cpp executable.cpp lengths.cpp lines.cpp planning.cpp
              tuning.cpp)
