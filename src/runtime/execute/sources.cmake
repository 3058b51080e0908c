ricci_sources(bounded_cache.cpp building.cpp executable.cpp kept_packs.cpp lengths.cpp lines.cpp planning.cpp
              repeat.cpp tuning.cpp)
