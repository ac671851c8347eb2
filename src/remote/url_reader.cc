#include <algorithm>
#include <charconv>
#include <vector>

#include "io/range_runs.h"
#include "remote/refusal.h"
#include "remote/remote_object.h"

namespace nearmost {
namespace remote {
namespace {

// Comes with the object's length, and nearly always holds a file's header and directory.
constexpr std::uint64_t kHeadBytes = 4096;
// One connection is far slower than a network, so long reads are spread over many.
constexpr std::uint64_t kLongestRequest = std::uint64_t{1} << 20;
// About what one connection of many moves in the time of a round trip.
constexpr std::uint64_t kWidestGap = std::uint64_t{16} << 10;

// Sorted by offset.
std::vector<ReadRange> in_pieces(std::span<const ReadRange> ranges) {
  std::vector<ReadRange> pieces;
  for (const auto& [offset, buffer] : ranges) {
    for (std::size_t done = 0; done < buffer.size(); done += kLongestRequest) {
      pieces.push_back(
          {offset + done, buffer.subspan(done, std::min(kLongestRequest, buffer.size() - done))});
    }
  }
  std::ranges::sort(pieces, {}, &ReadRange::offset);
  return pieces;
}

// Reads through wider gaps for as long as requests would have to queue for a connection.
std::vector<RangeRun> runs_for(std::span<const ReadRange> pieces, std::size_t connections) {
  std::vector<Extent> extents;
  for (const auto& [offset, buffer] : pieces) extents.push_back({offset, buffer.size()});
  for (std::uint64_t gap = kFreeGap;; gap *= 2) {
    std::vector<RangeRun> runs = join_ranges(extents, gap, kLongestRequest);
    if (runs.size() <= connections || gap >= kWidestGap) return runs;
  }
}

// `bytes` start at `start` in the object.
void scatter(std::string_view bytes, std::uint64_t start, std::span<const ReadRange> ranges) {
  for (const auto& [offset, buffer] : ranges) {
    std::ranges::copy(std::as_bytes(std::span(bytes)).subspan(offset - start, buffer.size()),
                      buffer.begin());
  }
}

// The object's length: what follows the slash of a Content-Range.
std::optional<std::uint64_t> length_in(const Response& response) {
  if (response.status == 200) return response.body.size();
  const std::string_view text = response.content_range.substr(response.content_range.find('/') + 1);
  std::uint64_t length = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), length).ec != std::errc{}) return {};
  return length;
}

std::string_view version_in(const Response& response) {
  return response.etag.empty() ? response.last_modified : response.etag;
}

class UrlReader final : public RangeReader {
 public:
  UrlReader(std::string_view url, const RemoteOptions& options) : object_(url, options) {
    const Request request{.range = Extent{0, kHeadBytes}};
    object_.exchange("read", {&request, 1},
                     [&](std::size_t, const Response& response) { return take_head(response); });
  }

  void read(std::span<const ReadRange> ranges) const override {
    bool is_in_head = true;
    for (const auto& [offset, buffer] : ranges) {
      if (offset > size_ || buffer.size() > size_ - offset) {
        fail(ErrorCode::data_loss, "{} is cut short at byte {}", name(), size_);
      }
      is_in_head = is_in_head && offset + buffer.size() <= head_.size();
    }
    if (is_in_head) {
      scatter(head_, 0, ranges);
      return;
    }
    const std::vector<ReadRange> pieces = in_pieces(ranges);
    const std::vector<RangeRun> runs = runs_for(pieces, object_.options().connections);
    std::vector<Request> requests(runs.size());
    for (std::size_t i = 0; i < runs.size(); ++i) requests[i].range = runs[i].extent;
    ReadScope::charge(
        object_.exchange("read", requests, [&](std::size_t i, const Response& response) {
          return take_run(runs[i], pieces, response);
        }));
  }

  std::optional<std::uint64_t> size() const override { return size_; }
  std::string name() const override { return object_.address().name; }

 private:
  std::optional<Failure> take_head(const Response& response) {
    if (response.status == 416) return std::nullopt;  // only an empty object lacks byte 0
    if (auto failure = unless_partial(response, {0, kHeadBytes})) return failure;
    const auto length = length_in(response);
    if (!length) return Failure{ErrorCode::not_supported, "the server doesn't give its length"};
    size_ = *length;
    version_ = version_in(response);
    head_ = response.body;
    if (version_.empty()) {
      return Failure{ErrorCode::not_supported,
                     "the server gives no ETag or Last-Modified, so a change would go unseen"};
    }
    return unless_exact(response, {0, std::min(size_, kHeadBytes)});
  }

  std::optional<Failure> take_run(const RangeRun& run, std::span<const ReadRange> pieces,
                                  const Response& response) const {
    Failure replaced{ErrorCode::failed_precondition,
                     "it has been replaced since it was opened: open it again"};
    if (response.status == 416) return replaced;
    if (auto failure = unless_partial(response, run.extent)) return failure;
    if (version_in(response) != version_ || length_in(response) != size_) return replaced;
    if (auto failure = unless_exact(response, run.extent)) return failure;
    scatter(response.body, run.extent.offset, pieces.subspan(run.begin, run.end - run.begin));
    return std::nullopt;
  }

  // A whole object will do if all of it was asked for. A cache may send one only while it fills.
  std::optional<Failure> unless_partial(const Response& response, Extent asked) const {
    if (response.status == 206) return std::nullopt;
    if (response.status != 200) return refusal_of(response, object_.address());
    if (asked.offset == 0 && !response.is_too_long && response.body.size() <= asked.size) return {};
    return Failure{ErrorCode::not_supported, "the server ignores range requests",
                   Failure::Remedy::wait};
  }

  static std::optional<Failure> unless_exact(const Response& response, Extent asked) {
    const bool starts_right = response.status == 200 || response.content_range.starts_with(
                                                            fmt::format("bytes {}-", asked.offset));
    if (starts_right && !response.is_too_long && response.body.size() == asked.size) return {};
    return Failure{ErrorCode::unavailable, "the server sent other bytes than were asked for",
                   Failure::Remedy::wait};
  }

  RemoteObject object_;
  std::uint64_t size_ = 0;
  std::string version_;
  std::string head_;
};

}  // namespace
}  // namespace remote

std::shared_ptr<RangeReader> url_reader(std::string_view url, const RemoteOptions& options) {
  return std::make_shared<remote::UrlReader>(url, options);
}

}  // namespace nearmost
