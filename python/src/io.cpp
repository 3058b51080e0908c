// Tensors in files.

#include "ricci/io.hpp"

#include "files.hpp"

namespace ricci::python {
namespace {

io::Format to_format(nb::handle value) {
  return io::format_for("file." + std::string(to_text(value)));
}

Tensor load(const Path& path, Optional<std::string_view, to_text> name) {
  return name.value ? io::load(path.value, *name.value) : io::load(path.value);
}

nb::dict load_all(const Path& path) {
  return to_dict(without_gil([&] { return io::load_all(path.value); }));
}

nb::dict shards(const Path& path) {
  nb::dict result;
  for (const auto& [name, place] : without_gil([&] { return io::shards(path.value); }))
    result[to_python(name)] = nb::bytes(place.c_str());
  return result;
}

nb::list names(const Path& path) {
  nb::list result;
  for (const std::string& name : without_gil([&] { return io::names(path.value); }))
    result.append(name);
  return result;
}

io::Metadata to_metadata(nb::handle value) {
  io::Metadata texts;
  if (value.is_none()) return texts;
  if (!nb::hasattr(value, "items")) refuse_type("a dict of strings", value);
  for (const nb::handle item : value.attr("items")()) {
    const nb::object key = item[0];
    const nb::object text = item[1];
    texts.emplace(to_text(key), to_text(text));
  }
  return texts;
}

nb::dict metadata(const Path& path) {
  nb::dict result;
  for (const auto& [key, text] : without_gil([&] { return io::metadata(path.value); }))
    result[to_python(key)] = to_python(text);
  return result;
}

void save(const Path& path, const NamedTensors& tensors, Flag compress,
          const Parameter<io::Metadata, to_metadata>& texts) {
  io::save(path.value, tensors.value, {compress, texts.value});
}

void save_all(nb::handle tensors_by_path, Flag compress) {
  if (!nb::hasattr(tensors_by_path, "items")) refuse_type("a dict by path", tensors_by_path);
  std::vector<io::OutputFile> files;
  for (const nb::handle item : tensors_by_path.attr("items")()) {
    files.push_back({to_path(item[0]), to_named_tensors(item[1])});
  }
  without_gil([&] { io::save(files, {.compress = compress}); });
}

nb::bytes encode(const NamedTensors& tensors, Parameter<io::Format, to_format> format,
                 Flag compress) {
  const std::vector<std::byte> bytes =
      without_gil([&] { return io::encode(tensors.value, format, {.compress = compress}); });
  return nb::bytes(bytes.data(), bytes.size());
}

nb::dict decode(const Bytes& bytes, Optional<io::Format, to_format> format) {
  const std::span data = bytes_in(bytes.value);
  return to_dict(without_gil(
      [&] { return format.value ? io::decode(data, *format.value) : io::decode(data); }));
}

}  // namespace

void bind_io(nb::module_& module) {
  module.def("load", load, "path"_a, "name"_a = nb::none(), ReleasesGil(),
             "Reads the only tensor of a file, or the one with the given name.");
  module.def(
      "load_indices", [](const Path& path) { return io::load_indices(path.value); }, "path"_a,
      ReleasesGil(), "Reads the numbers that a PNG stores, and not their colours.");
  module.def("shards", shards, "path"_a, "The file of each tensor, if this is an index of shards.");
  module.def("load_all", load_all, "path"_a, "Reads every tensor of a file, by name.");
  module.def("metadata", metadata, "path"_a, "The texts in the header of a safetensors file.");
  module.def("names", names, "path"_a, "The names of a file's tensors.");
  module.def("save", save, "path"_a, "tensors"_a, "compress"_a = false, "metadata"_a = nb::none(),
             ReleasesGil(),
             "Replaces a file atomically with a tensor or a dict of them.\n\n"
             "The extension gives the format: .npy, .npz, .safetensors or .png.");
  module.def("save_all", save_all, "files"_a, "compress"_a = false,
             "Saves a dict by path, and replaces no file until all are written.");
  module.def("encode", encode, "tensors"_a, "format"_a, "compress"_a = false,
             "What save() would write to a file with the extension `format`.");
  module.def("decode", decode, "data"_a, "format"_a = nb::none(),
             "What load_all() would read from a file of these bytes.");
  module.def("parse_list", io::parse_list, "text"_a, ReleasesGil(),
             "Reads a nested list such as `f64[[1, 2], [3, 4]]`.");
  module.def("parse_number", io::parse_number, "text"_a);
}

}  // namespace ricci::python
