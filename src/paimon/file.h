#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "nearmost/options.h"
#include "paimon/header.h"
#include "scan/code_space.h"
#include "scan/list_source.h"

namespace nearmost::paimon {

// An open Paimon IVF file of any type, whose header, model and list table have been checked.
struct IvfFile {
  std::string type;
  std::shared_ptr<const Input> input;
  Shape shape;
  std::uint64_t size = 0;  // up to the end of the last payload
  std::vector<float> centroids;
  std::shared_ptr<const ListSource> lists;
  // Null if the lists take queries as they are.
  std::shared_ptr<const CodeSpace> code_space{};
  OptionMap details{};
};

}  // namespace nearmost::paimon
