ricci_sources(call.cpp formula.cpp)
