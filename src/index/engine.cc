#include "index/engine.h"

#include <algorithm>

#include "base/fail.h"
#include "sparse/rows.h"

namespace nearmost {

std::size_t scaled_candidates(std::size_t k, const SearchOptions& options) {
  const double scaled = static_cast<double>(k) * options.scale_factor.value_or(kDefaultScaleFactor);
  return std::max(k, static_cast<std::size_t>(std::min<double>(scaled, INT32_MAX)));
}

void Engine::reject_other_kind() const {
  reject("the index holds {} vectors, not {} ones", is_sparse() ? "sparse" : "dense",
         is_sparse() ? "dense" : "sparse");
}

void Engine::search_sparse(const SparseRows& /*vectors*/, QueryStates /*queries*/,
                           const SearchOptions& /*options*/, const RowFilter& /*filter*/,
                           Job& /*job*/) const {
  reject_other_kind();
}

std::shared_ptr<const Engine> Engine::with_sparse_rows(const SparseRows& /*rows*/, Ids /*ids*/,
                                                       Job& /*job*/) const {
  reject_other_kind();
}

void Engine::stand_ins(std::span<const std::uint32_t> /*positions*/, SparseBuffer& /*queries*/,
                       Job& /*job*/) const {
  fail(ErrorCode::not_supported, "the rows of an {} index cannot be read by position", info_.type);
}

GroupFill Engine::group_fill(const SearchOptions& /*options*/) const {
  fail(ErrorCode::not_supported,
       "{} files don't record the order of their rows, so labels cannot "
       "be matched to them",
       info_.type);
}

std::shared_ptr<const Engine> Engine::with_rows(Rows /*rows*/, Ids /*ids*/, Job& /*job*/) const {
  fail(ErrorCode::not_supported, "an {} index takes no new rows: write another with a Writer",
       info_.type);
}

std::shared_ptr<const Engine> Engine::calibrated_on(const SparseBuffer& /*queries*/, Ids /*truth*/,
                                                    Job& /*job*/) const {
  fail(ErrorCode::not_supported, "this {} index cannot be calibrated", info_.type);
}

std::vector<float> Engine::centroids() const {
  fail(ErrorCode::not_supported, "a {} index has no centroids", info_.type);
}

ListContents Engine::read_list(std::size_t /*list*/) const {
  fail(ErrorCode::not_supported, "a {} index has no lists", info_.type);
}

}  // namespace nearmost
