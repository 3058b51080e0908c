ricci_sources(call.cpp formula.cpp routine.cpp)
