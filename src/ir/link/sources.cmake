ricci_sources(batch.cpp linker.cpp through_views.cpp)
