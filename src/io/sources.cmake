ricci_sources(bytes.cpp deflate.cpp elements.cpp input.cpp replacement.cpp scanner.cpp stream.cpp)
ricci_sources(idx.cpp list.cpp npy.cpp npz.cpp png.cpp profiler.cpp safetensors.cpp zip_reader.cpp zip_writer.cpp)
ricci_sources(load.cpp save.cpp shards.cpp strangers.cpp)
