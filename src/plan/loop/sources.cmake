ricci_sources(alignment.cpp builder.cpp cells.cpp dead_code.cpp fold.cpp interleave.cpp kernel.cpp
              narrow.cpp rounds.cpp transcribe.cpp typing.cpp widen_accesses.cpp)
