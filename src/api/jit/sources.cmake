ricci_sources(compiled.cpp deferral.cpp loop.cpp numbers.cpp programs.cpp recorder.cpp stages.cpp thrift.cpp)
