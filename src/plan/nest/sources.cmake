ricci_sources(block_cost.cpp blocks.cpp constraints.cpp fuse.cpp fusion_rules.cpp
              lane_layouts.cpp lookahead.cpp merge_indices.cpp packs.cpp reach.cpp riders.cpp schedule.cpp
              tile_cost.cpp tile_search.cpp widths.cpp workload.cpp)
