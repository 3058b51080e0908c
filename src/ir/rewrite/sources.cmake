ricci_sources(drop_unused.cpp edit.cpp rewrite.cpp walk.cpp)
