ricci_sources(block_cost.cpp blocks.cpp describe_nests.cpp fuse.cpp lane_layouts.cpp link_stages.cpp
              lookahead.cpp packs.cpp plan_cpu.cpp prepared_packs.cpp reverse_indices.cpp riders.cpp schedule.cpp shared_tables.cpp skipping.cpp sorting_network.cpp stage_updates.cpp sweeps.cpp
              tile_cost.cpp tile_search.cpp vector_scan.cpp vector_sort.cpp workload.cpp)
