ricci_sources(compiled.cpp programs.cpp recorder.cpp stages.cpp)
