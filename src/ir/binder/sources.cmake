ricci_sources(accesses.cpp checks.cpp draws.cpp fold.cpp functions.cpp names.cpp positions.cpp ranges.cpp
              reduction.cpp scope.cpp statement.cpp subscripts.cpp types.cpp values.cpp)
