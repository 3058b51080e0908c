ricci_sources(bind.cpp complex.cpp expr.cpp integer.cpp interval.cpp notation_text.cpp print.cpp)
