ricci_sources(accumulator.cpp device.cpp evaluator.cpp functions.cpp interpreter.cpp sort.cpp)
