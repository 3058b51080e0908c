ricci_sources(merge.cpp monoid.cpp plan.cpp rows.cpp scan.cpp scan_cpu.cpp scan_gpu.cpp sort.cpp
              sort_cpu.cpp sort_gpu.cpp writer.cpp)
