ricci_sources(accesses.cpp best.cpp checks.cpp draws.cpp fold.cpp functions.cpp names.cpp positions.cpp
              ragged.cpp ranges.cpp recurrence.cpp reduction.cpp scope.cpp statement.cpp subscripts.cpp types.cpp
              unsigned.cpp values.cpp)
