#include "disk/disk_builder.h"

#include <algorithm>
#include <numeric>

#include "disk/disk_model.h"
#include "disk/row_order.h"
#include "disk/shards.h"
#include "io/output.h"
#include "ivf/list_spool.h"

namespace nearmost {
namespace {

constexpr std::size_t kLeastShardRows = 4096;
// Each row's nearest lists, and then its node.
constexpr std::size_t kBookkeepingBytes = 16;

// The sections that a build appends to.
struct Sections {
  Spool codes;
  Spool positions;
  Spool ids;
  Spool pages;  // those of the originals, if any, and then those of the nodes
};

// One list's share of those that don't depend on links.
struct CodedList {
  Buffer codes;
  std::vector<std::uint32_t> positions;
  Buffer originals;
};

// Sorts the rows into lists, numbers and codes them list by list, and links them shard by shard.
// Of the budget, half is a shard's, and an eighth each the sorter's and the finished sections'.
class DiskBuilder {
 public:
  DiskBuilder(const RowStream& rows, const DiskShape& shape, std::uint64_t budget, Job& job)
      : rows_(rows),
        shape_(shape),
        budget_(budget),
        job_(job),
        model_(train_disk_model(rows, shape, budget, job)) {}

  std::shared_ptr<const DiskGraph> build() {
    const ShardPlan shards = sort_into_lists();
    Sections sections = empty_sections();
    code_lists(sections);
    for (std::size_t shard = 0; shard < shards.count(); ++shard) {
      link_shard(shards, shard, sections.pages);
    }
    graph_->codes = {finished(sections.codes), graph_->guide.block_bytes()};
    graph_->positions = {finished(sections.positions), sizeof(std::uint32_t)};
    graph_->ids = {finished(sections.ids), sizeof(std::int64_t)};
    const SharedBytes pages = finished(sections.pages);
    const std::shared_ptr<const PageSource> source = source_of(sections.pages);
    graph_->nodes.adopt(source, pages, pages.bytes.size() - graph_->nodes.bytes());
    if (graph_->unquantized) graph_->unquantized->adopt(source, pages, 0);
    return graph_;
  }

 private:
  std::size_t count() const { return rows_.ids.size(); }
  std::size_t dimension() const { return shape_.format.dimension; }
  const NodeLists& lists() const { return *graph_->lists; }

  std::size_t most_shard_rows() const {
    const std::uint64_t share = budget_ / 2 - std::min(budget_ / 4, count() * kBookkeepingBytes);
    const std::size_t row_bytes =
        ShardLinks::bytes_per_row(*model_.encoder.scorer().codec, shape_.graph);
    return std::max(kLeastShardRows, share / row_bytes);
  }

  std::vector<std::uint32_t> nearest_lists(std::size_t each) const {
    std::vector<std::uint32_t> choices(count() * each);
    job_.begin("assigning", count());
    const auto assign = [&](std::size_t first, Rows run) {
      job_.for_ranges(run.count(), 128, [&](std::size_t begin, std::size_t end, std::size_t) {
        const std::vector<float> points = model_.encoder.points_of(run.slice(begin, end - begin));
        Job alone(job_);
        model_.centres.nearest(
            end - begin, [&](std::size_t i) { return &points[i * dimension()]; }, each,
            &choices[(first + begin) * each], alone);
      });
    };
    for_each_run(rows_, dimension(), budget_, assign, job_);
    return choices;
  }

  // In the sorter a row's id is its position, and each shard's guests are one more list.
  ShardPlan sort_into_lists() {
    const std::size_t list_count = model_.centres.count();
    const std::size_t each = count() > most_shard_rows() && list_count > 1 ? 2 : 1;
    const std::vector<std::uint32_t> choices = nearest_lists(each);
    std::vector<std::uint32_t> sizes(list_count);
    for (std::size_t i = 0; i < choices.size(); i += each) ++sizes[choices[i]];
    graph_ = std::make_shared<DiskGraph>(shape_, std::make_shared<NodeLists>(std::move(sizes)),
                                         model_.encoder.quantizer(), model_.guide);
    ShardPlan shards(lists(), choices, each == 1 ? count() : most_shard_rows());
    sorter_.emplace(list_count + shards.count(), dimension(), budget_ / 8);
    if (each == 1 && count() * dimension() * sizeof(float) <= budget_ / 4) {
      std::vector<std::int64_t> positions(count());
      std::iota(positions.begin(), positions.end(), 0);
      sorter_->borrow(positions, choices, rows_.read(0, count(), borrowed_));
    } else {
      job_.begin("sorting", count());
      const auto sort = [&](std::size_t first, Rows run) {
        sort_run(first, run, std::span(choices).subspan(first * each, run.count() * each), shards);
      };
      for_each_run(rows_, dimension(), budget_, sort, job_);
    }
    sorter_->sort();
    return shards;
  }

  void sort_run(std::size_t first, Rows run, std::span<const std::uint32_t> choices,
                const ShardPlan& shards) {
    const std::size_t each = choices.size() / run.count();
    std::vector<std::int64_t> positions;
    std::vector<std::uint32_t> targets;
    std::vector<float> values;
    const auto send = [&](std::size_t i, std::uint32_t target) {
      positions.push_back(static_cast<std::int64_t>(first + i));
      targets.push_back(target);
      values.insert(values.end(), run.row(i), run.row(i + 1));
    };
    for (std::size_t i = 0; i < run.count(); ++i) {
      const auto nearest = choices.subspan(i * each, each);
      send(i, nearest.front());
      const std::uint32_t host = shards.of_list(nearest.back());
      if (host != shards.of_list(nearest.front())) send(i, lists().count() + host);
    }
    sorter_->add(positions, targets, {values, dimension()}, job_);
  }

  Sections empty_sections() const {
    const std::size_t codes = lists().blocks() * graph_->guide.block_bytes();
    const std::size_t positions = lists().nodes() * sizeof(std::uint32_t);
    const std::size_t ids = rows_.ids.is_identity() ? 0 : 2 * positions;
    const std::size_t pages =
        graph_->nodes.bytes() + (graph_->unquantized ? graph_->unquantized->bytes() : 0);
    const bool fit = codes + positions + ids + pages <= budget_ / 8;
    const auto spool = [&](std::size_t bytes) { return Spool(fit ? bytes : 0, bytes); };
    return {spool(codes), spool(positions), spool(ids), spool(pages)};
  }

  SharedBytes finished(const Spool& section) const {
    SharedBytes bytes = section.contents();
    if (section.file()) graph_->temporary_maps.push_back(bytes);
    return bytes;
  }

  void code_lists(Sections& sections) {
    node_of_.resize(count());
    job_.begin("encoding", count());
    std::vector<CodedList> wave(8 * job_.threads());
    for (std::size_t first = 0; first < lists().count(); first += wave.size()) {
      wave.resize(std::min(wave.size(), lists().count() - first));
      job_.for_each(wave.size(), [&](std::size_t i, std::size_t) { wave[i] = coded(first + i); });
      for (const CodedList& list : wave) {
        sections.codes.write(list.codes.bytes());
        sections.positions.write(std::as_bytes(std::span(list.positions)));
        sections.pages.write(list.originals.bytes());
        if (rows_.ids.is_identity()) continue;
        std::vector<std::int64_t> ids;
        ids.reserve(list.positions.size());
        for (const std::uint32_t position : list.positions) {
          ids.push_back(position == kNoRow ? 0 : rows_.ids[position]);
        }
        sections.ids.write(std::as_bytes(std::span(ids)));
      }
    }
  }

  // Gives the list's rows their nodes.
  CodedList coded(std::size_t list) {
    const std::vector<std::int64_t> positions = sorter_->ids_of(list);
    std::vector<float> values;
    values.reserve(positions.size() * dimension());
    sorter_->for_each_row(
        list, [&](const float* row) { values.insert(values.end(), row, row + dimension()); });
    const Rows originals{values, dimension()};
    const std::vector<float> all_points = model_.encoder.points_of(originals);
    const Rows points{all_points, dimension()};
    const auto order = order_by_nearness(points, graph_->nodes.layout().capacity());

    const Guide& guide = graph_->guide;
    const std::size_t blocks = ceil_div(order.size(), kBlockNodes);
    CodedList coded{Buffer(blocks * guide.block_bytes()),
                    std::vector<std::uint32_t>(blocks * kBlockNodes, kNoRow),
                    {}};
    std::vector<float> block;
    for (std::size_t i = 0; i < order.size(); ++i) {
      coded.positions[i] = positions[order[i]];
      node_of_[coded.positions[i]] = lists().first_node(list) + i;
      block.insert(block.end(), points.row(order[i]), points.row(order[i] + 1));
      if ((i + 1) % kBlockNodes != 0 && i + 1 != order.size()) continue;
      job_.check();
      guide.encode(list, {block, dimension()},
                   coded.codes.data() + i / kBlockNodes * guide.block_bytes());
      block.clear();
    }
    if (const std::optional<PagedRecords>& records = graph_->unquantized) {
      coded.originals =
          pages_of(*records, list, coded.positions.data(), [&](std::size_t i, std::byte* record) {
            records->scorer().codec->encode(originals.row(order[i]), record);
          });
    }
    job_.advance(order.size());
    return coded;
  }

  // `fill` writes a record's vector and links.
  Buffer pages_of(const PagedRecords& records, std::size_t list, const std::uint32_t* positions,
                  FunctionRef<void(std::size_t index, std::byte* record)> fill) const {
    const PageLayout& layout = records.layout();
    const std::size_t size = lists().sizes()[list];
    Buffer pages = layout.pages_for(size);
    for (std::size_t i = 0; i < size; ++i) {
      std::byte* record = layout.record(pages.data(), i);
      fill(i, record);
      layout.set_label({rows_.ids[positions[i]], positions[i]}, record);
    }
    layout.seal(pages.data(), size, records.first_page(list));
    return pages;
  }

  void link_shard(const ShardPlan& shards, std::size_t shard, Spool& section) const {
    std::vector<std::size_t> sources(shards.first_list(shard + 1) - shards.first_list(shard));
    std::iota(sources.begin(), sources.end(), shards.first_list(shard));
    sources.push_back(lists().count() + shard);
    std::vector<Node> members;
    for (const std::size_t source : sources) {
      for (const std::int64_t position : sorter_->ids_of(source)) {
        members.push_back(node_of_[position]);
      }
    }
    std::ranges::sort(members);
    const auto index_of = [&](Node node) -> std::size_t {
      return std::ranges::lower_bound(members, node) - members.begin();
    };

    const Scorer& scorer = model_.encoder.scorer();
    const std::size_t vector_bytes = scorer.codec->row_bytes();
    Buffer vectors(members.size() * vector_bytes);
    std::vector<std::uint32_t> positions(members.size());
    job_.for_each(sources.size(), [&](std::size_t i, std::size_t) {
      // The guests are the longest task, so they go first.
      const std::size_t source = sources[sources.size() - 1 - i];
      const std::vector<std::int64_t> own = sorter_->ids_of(source);
      auto position = own.begin();
      sorter_->for_each_row(source, [&](const float* row) {
        const std::size_t index = index_of(node_of_[*position]);
        positions[index] = *position++;
        model_.encoder.encode(row, vectors.data() + index * vector_bytes);
      });
    });
    const StoredRows rows{scorer, {SharedBytes::of(std::move(vectors)), vector_bytes}};
    const ShardLinks links(rows, shape_.graph, job_);

    sources.pop_back();
    for (const std::size_t list : sources) {
      job_.check();
      const std::size_t first = index_of(lists().first_node(list));
      const auto fill = [&](std::size_t i, std::byte* record) {
        std::copy_n(rows.column.row(first + i), vector_bytes, record);
        for (std::size_t place = 0; place < shape_.graph.degree; ++place) {
          graph_->nodes.layout().set_link(place, members[links.link_of(first + i, place)], record);
        }
      };
      section.write(pages_of(graph_->nodes, list, positions.data() + first, fill).bytes());
    }
  }

  const RowStream& rows_;
  const DiskShape& shape_;
  std::uint64_t budget_;
  Job& job_;
  DiskModel model_;
  std::shared_ptr<DiskGraph> graph_;
  Buffer borrowed_;
  std::optional<ListSpool> sorter_;
  std::vector<Node> node_of_;  // by position
};

}  // namespace

std::shared_ptr<const DiskGraph> build_disk_graph(const RowStream& rows, const DiskShape& shape,
                                                  std::uint64_t budget, Job& job) {
  return DiskBuilder(rows, shape, budget, job).build();
}

}  // namespace nearmost
