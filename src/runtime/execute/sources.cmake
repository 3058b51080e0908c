ricci_sources(bounded_cache.cpp building.cpp executable.cpp kept_packs.cpp lengths.cpp lines.cpp planning.cpp
              rounds.cpp tuning.cpp)
