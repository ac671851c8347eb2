#include "shards.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "call.h"
#include "index/shard_folder.h"
#include "remote.h"
#include "values.h"

namespace nearmost::python {
namespace {

using namespace nb::literals;

using ShardTuple = std::tuple<std::string, std::uint64_t, std::uint64_t>;

void make_folder(ShardFolder* self, nb::handle location, nb::handle remote) {
  const auto path = to_path(location);
  if (!path)
    reject("the folder must be a path or a URL, not a {}", nb::inst_name(location).c_str());
  new (self) ShardFolder(*path, to_remote(path, remote).value_or(RemoteOptions()));
}

nb::object location_of(const ShardFolder& folder, const std::string& file) {
  return nb::steal(PyUnicode_DecodeFSDefault(folder.location_of(file).c_str()));
}

bool is_file(const ShardFolder& folder) {
  try {
    return folder.as_file() != nullptr;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::unavailable) throw;
    return false;
  }
}

std::vector<ShardTuple> read_manifest(const ShardFolder& folder) {
  std::vector<ShardTuple> shards;
  for (const auto& [file, rows, bytes] : folder.read_manifest()) {
    shards.emplace_back(file, rows, bytes);
  }
  return shards;
}

void commit(const ShardFolder& folder, const std::vector<std::string>& files) {
  operation("commit", [&] { folder.commit(files); });
}

void remove(const ShardFolder& folder, const std::string& file) { folder.remove(file); }

Index open_shards(const ShardFolder& folder, const std::vector<ShardTuple>& given,
                  std::uint64_t memory_budget) {
  std::vector<ShardEntry> shards;
  shards.reserve(given.size());
  for (const auto& [file, rows, bytes] : given) shards.push_back({file, rows, bytes});
  return operation("open",
                   [&] { return Index(folder.open(shards, {.memory_budget = memory_budget})); });
}

}  // namespace

void bind_shards(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<ShardFolder>(module, "ShardFolder", "A folder of shards, for those who write one.")
      .def("__init__", make_folder, "location"_a, "remote"_a = nb::none())
      .def("location_of", location_of, "file"_a)
      .def("is_file", is_file, unlocked, "Whether a file is where the folder should be.")
      .def("read_manifest", read_manifest, unlocked, "Each shard's (file, rows, bytes).")
      .def("commit", commit, "files"_a, unlocked, "Makes these files the index, atomically.")
      .def("remove", remove, "file"_a, unlocked)
      .def("open", open_shards, "shards"_a, "memory_budget"_a, unlocked,
           "Opens some of the manifest's shards as one index.");
}

}  // namespace nearmost::python
