ricci_sources(builder.cpp dead_code.cpp fold.cpp interleave.cpp kernel.cpp typing.cpp)
