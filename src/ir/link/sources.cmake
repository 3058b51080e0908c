ricci_sources(batch.cpp linker.cpp loops.cpp through_views.cpp)
