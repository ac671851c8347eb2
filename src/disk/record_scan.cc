#include "disk/record_scan.h"

#include <algorithm>

#include "scan/list_scan.h"
#include "scan/row_part.h"

namespace nearmost {
namespace {

constexpr std::size_t kPartBytes = std::size_t{2} << 20;

// Some neighbouring parts of the records, as one list.
class RecordSource final : public ListSource {
 public:
  RecordSource(const PagedRecords& records, std::size_t first_page, std::size_t end_page)
      : records_(records), first_page_(first_page), end_page_(end_page) {}

  static std::size_t pages_per_part(const PagedRecords& records) {
    return ceil_div(kPartBytes, records.layout().page_bytes());
  }

  std::size_t dimension() const override { return records_.scorer().dimension(); }
  std::size_t list_count() const override { return 1; }
  std::size_t parts_in(std::size_t /*list*/) const override {
    return ceil_div(end_page_ - first_page_, pages_per_part(records_));
  }
  PartSize size_of(PartId part) const override {
    return {pages_in(part) * records_.layout().capacity(),
            pages_in(part) * records_.layout().page_bytes()};
  }

  const Input* plan(PartId part, std::vector<Extent>& extents) const override {
    extents.push_back(records_.extent_of(first_page_of(part), pages_in(part)));
    return records_.source().input.get();
  }

  std::shared_ptr<const Part> load(PartId part,
                                   std::span<const SharedBytes> fetched) const override {
    const std::size_t vector_bytes = records_.scorer().codec->row_bytes();
    std::vector<std::byte> vectors;
    std::vector<std::int64_t> ids;
    std::vector<std::uint32_t> positions;
    vectors.reserve(size_of(part).rows * vector_bytes);
    for_each_in(part, fetched.front().bytes.data(), [&](RowLabel label, const std::byte* vector) {
      vectors.insert(vectors.end(), vector, vector + vector_bytes);
      ids.push_back(label.id);
      positions.push_back(label.position);
    });
    return std::make_shared<RowPart>(RowRun{records_.scorer(), SharedBytes::of(std::move(vectors)),
                                            SharedBytes::of(std::move(ids)),
                                            SharedBytes::of(std::move(positions))});
  }

  void for_each_in(PartId part, const std::byte* page,
                   FunctionRef<void(RowLabel, const std::byte*)> visit) const {
    const PageLayout& layout = records_.layout();
    for (std::size_t i = 0; i < pages_in(part); ++i, page += layout.page_bytes()) {
      records_.check(first_page_of(part) + i, page);
      for (std::size_t index = 0; index < layout.count_in(page); ++index) {
        const std::byte* record = layout.record(page, index);
        visit(layout.label_of(record, records_.rows()), record);
      }
    }
  }

 private:
  std::size_t first_page_of(PartId part) const {
    return first_page_ + part.index * pages_per_part(records_);
  }
  std::size_t pages_in(PartId part) const {
    return std::min(pages_per_part(records_), end_page_ - first_page_of(part));
  }

  const PagedRecords& records_;
  std::size_t first_page_;
  std::size_t end_page_;
};

}  // namespace

void scan_records(const PagedRecords& records, QueryStates queries, const RowFilter& filter,
                  Job& job) {
  // Given them all, a scan would hold 64 MiB of parts at once, in three forms.
  const std::size_t step = 4 * RecordSource::pages_per_part(records);
  const auto no_cache = std::make_shared<PartCache>(0);
  const std::vector<std::uint32_t> lists(queries.size());
  const ScanFilter scan_filter(filter, records.rows());
  for (std::size_t first = 0; first < records.page_count(); first += step) {
    const std::size_t end = std::min(first + step, records.page_count());
    scan_lists({std::make_shared<RecordSource>(records, first, end), no_cache}, queries, lists,
               scan_filter, job);
  }
  for (QueryState* state : queries) {
    state->stats.plan = scan_filter.narrow ? Plan::filtered_scan : Plan::scan;
  }
}

void for_each_record(const PagedRecords& records,
                     FunctionRef<void(RowLabel, const std::byte* vector)> visit, Job& job) {
  const RecordSource source(records, 0, records.page_count());
  for (std::uint32_t index = 0; index < source.parts_in(0); ++index) {
    job.check();
    std::vector<Extent> extents;
    const Input* input = source.plan({0, index}, extents);
    source.for_each_in({0, index}, input->fetch(extents.front()).bytes.data(), visit);
  }
}

}  // namespace nearmost
