ricci_sources(merge.cpp monoid.cpp rows.cpp scan.cpp sort.cpp ties.cpp writer.cpp)
