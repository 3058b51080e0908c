ricci_sources(accumulator.cpp bounds.cpp emit.cpp evaluator.cpp frame.cpp memory.cpp prefetch.cpp
              reduce_loops.cpp tile.cpp)
