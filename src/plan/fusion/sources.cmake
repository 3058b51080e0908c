ricci_sources(merge_indices.cpp partition.cpp parts.cpp reach.cpp rules.cpp strip_region.cpp strips.cpp)
