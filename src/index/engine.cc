#include "index/engine.h"

#include "base/fail.h"

namespace nearmost {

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

std::vector<float> Engine::centroids() const {
  fail(ErrorCode::not_supported, "a {} index has no centroids", info_.type);
}

ListContents Engine::read_list(std::size_t /*list*/) const {
  fail(ErrorCode::not_supported, "a {} index has no lists", info_.type);
}

}  // namespace nearmost
