ricci_sources(alignment.cpp builder.cpp dead_code.cpp fold.cpp interleave.cpp kernel.cpp narrow.cpp
              typing.cpp widen_accesses.cpp)
