ricci_sources(annealing.cpp exact.cpp files.cpp fitting.cpp gauge.cpp kinds.cpp layer.cpp machine.cpp
              pair.cpp standardization.cpp text.cpp training.cpp units.cpp)
