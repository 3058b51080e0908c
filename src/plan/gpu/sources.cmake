ricci_sources(banks.cpp choices.cpp cost.cpp describe_groups.cpp group_nest.cpp group_scan.cpp
              group_sort.cpp hold.cpp library_product.cpp link.cpp machine.cpp partition.cpp
              plan_gpu.cpp riders.cpp row_algebra.cpp running_maximum.cpp scheduler.cpp search.cpp
              settle.cpp split_reduction.cpp stage_work.cpp windows.cpp)
