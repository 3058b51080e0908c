ricci_sources(compiled.cpp deferral.cpp loop.cpp programs.cpp recorder.cpp stages.cpp thrift.cpp)
