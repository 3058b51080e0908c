ricci_sources(binding_lengths.cpp call.cpp formula.cpp launch.cpp routine.cpp)
