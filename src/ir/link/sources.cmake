ricci_sources(early_writes.cpp batch.cpp linker.cpp loops.cpp through_views.cpp)
