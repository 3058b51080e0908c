ricci_sources(access.cpp arithmetic.cpp compiler.cpp device.cpp emitter.cpp hardware.cpp host.cpp
              linker.cpp lower.cpp symbols.cpp threads.cpp)
