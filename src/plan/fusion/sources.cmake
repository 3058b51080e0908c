ricci_sources(merge_indices.cpp reach.cpp rules.cpp)
