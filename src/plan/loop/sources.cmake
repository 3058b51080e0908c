ricci_sources(builder.cpp dead_code.cpp fold.cpp kernel.cpp typing.cpp)
