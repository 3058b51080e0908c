ricci_sources(emit.cpp evaluator.cpp frame.cpp members.cpp memory.cpp prefetch.cpp ragged_loops.cpp
              reduce_loops.cpp tile.cpp)
