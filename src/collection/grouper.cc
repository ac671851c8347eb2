#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/job.h"
#include "collection/searcher.h"
#include "filter/scalars.h"
#include "rank/grouping.h"

namespace nearmost {
namespace {

// Equal for two rows exactly if they belong to one group.
void group_key(const Field& field, const Cells& cells, std::size_t row, std::string& key) {
  key.clear();
  if (cells.is_null(row)) return;
  key += '=';
  if (is_text(field.type)) {
    key += cells[row];
  } else {
    append_number(key, ordinal_of(field.type, cells[row]));
  }
}

// A segment's groups, as the numbers that an index groups by.
struct Labels {
  Labels(const Field& field, const Cells& cells, std::size_t rows) : of_row(rows) {
    std::string key;
    for (std::size_t row = 0; row < rows; ++row) {
      group_key(field, cells, row, key);
      of_row[row] = of_key.try_emplace(key, std::ssize(of_key)).first->second;
    }
  }

  std::vector<std::int64_t> of_row;
  std::unordered_map<std::string, std::int64_t> of_key;
};

}  // namespace

// A group's best document is among the best groups of its own segment, so one search of each
// segment settles which groups win. A second finds the winners' members in the segments where they
// did not make the cut.
class Searcher::Grouper {
 public:
  Grouper(Searcher& searcher, const GroupBy& group_by)
      : searcher_(searcher),
        reader_(searcher.reader_),
        group_by_(group_by),
        column_(reader_.layout().column_of(group_by.field)),
        job_(searcher.context_) {
    const Field& field = reader_.layout()[column_];
    if (field.array || field.is_vector() || field.type == Type::binary) {
      reject("cannot group by '{}': it must be a scalar field, and not binary", field.name);
    }
    searcher.field_.search_groups(searcher.field_.prototype(), searcher.queries_,
                                  {{}, group_by.group_count, group_by.k_per_group},
                                  searcher.options_, searcher.context_);
  }

  std::vector<MatchGroup> run() {
    std::vector<std::unordered_set<std::int64_t>> seen(reader_.state().segments.size());
    for (std::size_t position = 0; position < seen.size(); ++position) {
      seen[position] = search(position, reader_.selection(position), group_by_.group_count);
    }
    keep_winners();
    for (std::size_t position = 0; position < seen.size(); ++position) {
      if (std::ssize(seen[position]) == group_by_.group_count) fill_from(position, seen[position]);
    }
    return results();
  }

 private:
  std::shared_ptr<const Labels> labels_of(std::size_t position) const {
    const Segment& segment = searcher_.segment(position);
    return std::static_pointer_cast<const Labels>(segment.groupings.get(group_by_.field, [&] {
      return std::make_shared<Labels>(reader_.layout()[column_], (*segment.table)[column_],
                                      segment.rows());
    }));
  }

  // Adds a segment's best groups to `members_`, and returns their labels.
  std::unordered_set<std::int64_t> search(std::size_t position, const Selection& selection,
                                          std::int64_t group_count) {
    const Segment& segment = searcher_.segment(position);
    if (selection.count == 0 || (*segment.table)[searcher_.column_].values() == 0) return {};
    const std::shared_ptr<const Labels> labels = labels_of(position);
    const GroupOptions options{labels->of_row, group_count, group_by_.k_per_group};
    std::vector<Group> groups;
    IndexSlot& slot = *segment.indexes[searcher_.column_];
    if (!slot.is_whole || slot.is_damaged ||
        !searcher_.try_index(slot, [&] { groups = search_index(position, selection, options); })) {
      groups = scan(position, selection, options);
    }
    std::unordered_set<std::int64_t> found;
    std::string key;
    for (const Group& group : groups) {
      found.insert(group.label);
      group_key(reader_.layout()[column_], (*segment.table)[column_], row_at(group.ids[0]), key);
      for (std::size_t i = 0; i < group.ids.size(); ++i) {
        members_[key].push_back({group.distances[i], 0, place_of(position, row_at(group.ids[i]))});
      }
    }
    return found;
  }

  std::vector<Group> search_index(std::size_t position, const Selection& selection,
                                  GroupOptions options) const {
    const Segment& segment = searcher_.segment(position);
    const Cells& vectors = (*segment.table)[searcher_.column_];
    std::vector<std::int64_t> of_indexed_rows;
    if (vectors.has_nulls()) {
      for (std::size_t row = 0; row < segment.rows(); ++row) {
        if (!vectors.is_null(row)) of_indexed_rows.push_back(options.labels[row]);
      }
      options.labels = of_indexed_rows;
    }
    return searcher_.field_.search_groups(
        *segment.indexes[searcher_.column_]->vectors, searcher_.queries_, options,
        searcher_.options_for(position, selection), searcher_.context_);
  }

  std::vector<Group> scan(std::size_t position, const Selection& selection,
                          const GroupOptions& options) {
    return collect_groups(options, GroupFill::every_group,
                          [&](std::size_t k, const PositionTest& wanted) {
                            Bits rows = selection.rows;
                            rows.keep_if([&](std::size_t row) { return wanted(row); });
                            TopK best;
                            best.reset(k, searcher_.options_.radius.value_or(kInfinity));
                            searcher_.scan(position, rows, 0, 0, best, job_);
                            const std::span<const Hit> hits = best.sort();
                            return std::vector<Hit>(hits.begin(), hits.end());
                          });
  }

  void keep_winners() {
    std::map<Hit, std::string> by_best;
    for (const auto& [key, hits] : members_) {
      by_best.emplace(*std::min_element(hits.begin(), hits.end()), key);
    }
    std::int64_t rank = 0;
    for (const auto& [best, key] : by_best) {
      if (rank++ >= group_by_.group_count) members_.erase(key);
    }
  }

  void fill_from(std::size_t position, const std::unordered_set<std::int64_t>& seen) {
    const std::shared_ptr<const Labels> labels = labels_of(position);
    std::vector<bool> is_missing(labels->of_key.size());
    std::int64_t missing = 0;
    for (const auto& [key, hits] : members_) {
      const auto label = labels->of_key.find(key);
      if (label == labels->of_key.end() || seen.contains(label->second)) continue;
      is_missing[label->second] = true;
      ++missing;
    }
    if (missing == 0) return;
    Bits rows = reader_.selection(position).rows;
    rows.keep_if([&](std::size_t row) -> bool { return is_missing[labels->of_row[row]]; });
    search(position, Selection(std::move(rows)), missing);
  }

  std::vector<MatchGroup> results() {
    std::map<Hit, std::span<const Hit>> by_best;
    for (auto& [key, hits] : members_) {
      std::sort(hits.begin(), hits.end());
      hits.resize(std::min<std::size_t>(hits.size(), group_by_.k_per_group));
      by_best.emplace(hits.front(), hits);
    }
    std::vector<MatchGroup> groups;
    for (const auto& [best, hits] : by_best) {
      MatchGroup& group = groups.emplace_back(MatchGroup{{}, searcher_.matches_of(hits)});
      const Cells& cells = reader_.state().table_at(best.id)[column_];
      if (cells.is_null(row_at(best.id))) continue;
      reader_.layout().format(column_).decode(cells[row_at(best.id)], group.value);
    }
    return groups;
  }

  Searcher& searcher_;
  Reader& reader_;
  const GroupBy& group_by_;
  std::size_t column_;
  Job job_;
  std::unordered_map<std::string, std::vector<Hit>> members_;
};

std::vector<MatchGroup> Searcher::groups(const GroupBy& group_by) {
  return Grouper(*this, group_by).run();
}

}  // namespace nearmost
