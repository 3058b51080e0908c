ricci_sources(compiled.cpp loop.cpp programs.cpp recorder.cpp stages.cpp)
