ricci_sources(bind.cpp expr.cpp integer.cpp interval.cpp print.cpp)
