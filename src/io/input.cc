#include "io/input.h"

#include <algorithm>
#include <limits>

#include "io/read_scope.h"

namespace nearmost {

Input::Input(std::shared_ptr<const RangeReader> reader)
    : reader_(std::move(reader)),
      name_(reader_->name()),
      size_(reader_->size()),
      view_(reader_->view()),
      max_ranges_(reader_->max_ranges()) {
  if (in_place()) size_ = view_.size();
}

void Input::check(Extent extent) const {
  const std::uint64_t length = size_.value_or(std::numeric_limits<std::int64_t>::max());
  if (extent.offset > length || extent.size > length - extent.offset) {
    damaged("it is cut short: {} bytes at offset {} lie past its end", extent.size, extent.offset);
  }
}

Fetched Input::fetch(std::span<const Extent> extents) const {
  for (const Extent& extent : extents) check(extent);
  Fetched fetched;
  std::vector<ReadRange> ranges;
  for (const auto& [offset, size] : extents) {
    if (in_place()) {
      fetched.extents.push_back({view_.subspan(offset, size), reader_});
      fetched.rounds = 1;
    } else {
      Buffer buffer(size);
      ranges.push_back({offset, buffer.bytes()});
      fetched.extents.push_back(SharedBytes::of(std::move(buffer)));
    }
  }
  fetched.rounds += read(ranges);
  return fetched;
}

SharedBytes Input::fetch(Extent extent) const {
  if (size_ || extent.size <= kMostBytesPerRead) return fetch({&extent, 1}).extents.front();
  check(extent);
  std::vector<std::byte> bytes;
  while (bytes.size() < extent.size) {
    const std::size_t have = bytes.size();
    bytes.resize(std::min(extent.size, have + kMostBytesPerRead));
    const ReadRange range{extent.offset + have, std::span(bytes).subspan(have)};
    read({&range, 1});
  }
  return SharedBytes::of(std::move(bytes));
}

std::size_t Input::read(std::span<const ReadRange> ranges) const {
  std::size_t calls = 0;
  std::vector<ReadRange> call;
  std::size_t call_bytes = 0;
  const auto send = [&] {
    ReadScope::charge_for(in_place() ? ReadCost{} : ReadCost{call_bytes, call.size(), 1},
                          [&] { reader_->read(call); });
    ++calls;
    call.clear();
    call_bytes = 0;
  };
  for (auto [offset, buffer] : ranges) {
    while (!buffer.empty()) {
      const auto piece = buffer.first(std::min(buffer.size(), kMostBytesPerRead));
      const bool at_range_limit = max_ranges_ != 0 && call.size() == max_ranges_;
      if (at_range_limit || call_bytes + piece.size() > kMostBytesPerRead) send();
      call.push_back({offset, piece});
      call_bytes += piece.size();
      offset += piece.size();
      buffer = buffer.subspan(piece.size());
    }
  }
  if (!call.empty()) send();
  return calls;
}

void Input::copy_to(Sink& sink, std::uint64_t size, Job& job) const {
  constexpr std::uint64_t kStep = std::uint64_t{8} << 20;
  job.begin("writing", size);
  const ReadScope scope(job);
  for (std::uint64_t offset = 0; offset < size; offset += kStep) {
    job.check();
    const SharedBytes piece = fetch(Extent{offset, std::min(kStep, size - offset)});
    sink.write(piece.bytes);
    job.advance(piece.bytes.size());
  }
}

}  // namespace nearmost
