ricci_sources(batches.cpp checkpoint.cpp clipping.cpp distributed.cpp mpi.cpp optimizer.cpp
              progress.cpp schedules.cpp state.cpp updates.cpp)
