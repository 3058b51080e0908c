ricci_sources(call.cpp formula.cpp launch.cpp routine.cpp)
