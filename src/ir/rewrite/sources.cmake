ricci_sources(rewrite.cpp walk.cpp)
