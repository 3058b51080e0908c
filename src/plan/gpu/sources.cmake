ricci_sources(banks.cpp cost.cpp describe_groups.cpp group_scan.cpp group_sort.cpp hold.cpp link.cpp
              plan_gpu.cpp scheduler.cpp search.cpp stage_work.cpp)
