ricci_sources(branches.cpp emit.cpp evaluator.cpp frame.cpp members.cpp memory.cpp prefetch.cpp ragged_loops.cpp
              reduce_loops.cpp tile.cpp)
