#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "codec/product_code.h"
#include "ivf/list_spool.h"
#include "nearmost/io.h"
#include "paimon/file.h"

// Paimon's IVF-PQ file, version 1. docs/compressed-ivf.md has the layout.
namespace nearmost::paimon {

struct PqModel {
  bool by_residual = true;
  std::vector<float> rotation;   // empty, or the OPQ matrix
  std::vector<float> centroids;  // rotated, as are the codewords
  ProductCode code;
};

IvfFile open_ivf_pq(const std::shared_ptr<const Input>& input, std::span<const std::byte> header);

// `centroids` are the model's, before rotating.
void write_ivf_pq(Metric metric, Rows centroids, const PqModel& model, ListSpool& rows, Sink& sink,
                  Job& job);

}  // namespace nearmost::paimon
