ricci_sources(annealing.cpp exact.cpp files.cpp fitting.cpp kinds.cpp layer.cpp machine.cpp text.cpp
              training.cpp units.cpp)
