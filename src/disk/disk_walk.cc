#include "disk/disk_walk.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/scratch.h"
#include "io/read_scope.h"

namespace nearmost {
namespace {

constexpr std::size_t kMostSectorsPerRound = 128;
constexpr std::size_t kLeastRound = 4;
constexpr std::size_t kCandidatesPerRefinedResult = 10;
constexpr std::size_t kLocalTeam = 8;
constexpr std::size_t kRemoteTeam = 64;

// What a width buys; see DiskWalk::start(). A read costs as much as a thousand estimates.
constexpr double kRowsEstimatedFirst = 256;
constexpr std::size_t kWidthPerCertainRank = 16;
constexpr double kMarginPerDoubling = 0.4;

std::size_t most_pages_of(const PagedRecords& records) {
  return std::max<std::size_t>(1,
                               kMostSectorsPerRound * kSectorBytes / records.layout().page_bytes());
}

// Walks that ask for their pages together.
struct Team {
  std::vector<DiskWalk> walks;
  std::vector<DiskWalk*> busy;
  std::vector<DiskWalk*> idle;
  PageBatch batch;

  void reset(std::size_t size) {
    at_least(walks, size);
    busy.clear();
    idle.clear();
    for (std::size_t i = 0; i < size; ++i) idle.push_back(&walks[i]);
  }

  // Hands out the pages that were asked for, and asks for more. Takes queries off `waiting`.
  void advance(const DiskSearch& search, QueryStates& waiting, Job& job) {
    batch.finish();
    std::size_t first = 0;
    for (DiskWalk* walk : busy) first += walk->receive(batch, first);
    batch.clear();
    std::size_t kept = 0;
    for (DiskWalk* walk : busy) (walk->ask(batch) ? busy[kept++] : idle.emplace_back()) = walk;
    busy.resize(kept);
    for (; !idle.empty() && !waiting.empty(); waiting = waiting.subspan(1)) {
      idle.back()->start(search, *waiting.front(), job);
      if (!idle.back()->ask(batch)) continue;
      busy.push_back(idle.back());
      idle.pop_back();
    }
    batch.start();
  }
};

class Relay {
 public:
  // A failure must leave no read in flight, and scratch space must not keep pages alive.
  ~Relay() {
    for (Team& team : *teams_) team.batch.clear();
  }

  // The teams take turns, so that one's reads are under way while the other computes.
  void run(const DiskSearch& search, QueryStates waiting, std::size_t team_size, Job& job) {
    if (team_size > kLocalTeam) teams_.discard_after_use();
    for (Team& team : *teams_) team.reset(std::min(team_size, waiting.size()));
    const auto is_busy = [](const Team& team) { return !team.busy.empty(); };
    while (!waiting.empty() || std::ranges::any_of(*teams_, is_busy)) {
      job.check();
      for (Team& team : *teams_) team.advance(search, waiting, job);
    }
  }

 private:
  Scratch<std::array<Team, 2>> teams_;
};

}  // namespace

void DiskWalk::start(const DiskSearch& search, QueryState& state, Job& job) {
  search_ = &search;
  state_ = &state;
  const DiskGraph& graph = search.graph;
  query_ = graph.encoded(state.query, encoded_);
  refines_ = search.refine && graph.quantizer;
  is_refining_ = false;
  candidates_.reset(kCandidatesPerRefinedResult * state.best.k());
  pages_.reset(graph.nodes.page_count());
  squared_errors_ = 0;
  errors_ = 0;
  const std::size_t width = std::max(search.list_size, found().k());
  frontier_.aim(graph, search.filter, query_);
  set_width(width, job);
  state.reach = frontier_.best().distance_at(Remoteness::kReachIndex + state.hidden.size());
  if (const double widening = state.widening(); widening > 1) {
    set_width(static_cast<std::size_t>(widening * static_cast<double>(width)), job);
  }
}

// The width sets three things: the rows that are estimated before any read, how far the walk goes
// regardless of estimates, and how little it trusts them.
void DiskWalk::set_width(std::size_t width, Job& job) {
  const DiskSearch& search = *search_;
  const DiskGraph& graph = search.graph;
  QueryState& state = *state_;
  const std::size_t k = found().k();
  const double spare = static_cast<double>(width) / static_cast<double>(k);
  const double rows = kRowsEstimatedFirst * spare * std::sqrt(static_cast<double>(k));
  certain_ranks_ = kLeastRound + (width - k) / kWidthPerCertainRank;
  margin_ = static_cast<float>(kMarginPerDoubling * std::log2(spare));
  const std::size_t capacity = std::min(width + state.hidden.size(), graph.rows());
  frontier_.start({k, capacity, static_cast<std::size_t>(rows)}, job);
  state.stats.width = width;
  const bool is_scan = search.filter.rows().active() && frontier_.has_met_all();
  state.stats.plan = is_scan ? Plan::filtered_scan : Plan::graph;
}

const PagedRecords& DiskWalk::records() const {
  return is_refining_ ? search_->graph.originals() : search_->graph.nodes;
}

TopK& DiskWalk::found() { return refines_ && !is_refining_ ? candidates_ : state_->best; }

bool DiskWalk::ask(PageBatch& batch) {
  wanted_.clear();
  SearchStats& stats = state_->stats;
  if (!is_refining_) {
    choose_by_estimates();
    if (wanted_.empty()) stats.rows_scanned += frontier_.nodes_estimated();
    if (wanted_.empty() && refines_) {
      is_refining_ = true;
      query_ = state_->query;
      unrefined_ = candidates_.sort();
      pages_.reset(records().page_count());
    }
  }
  if (is_refining_) choose_originals();
  std::size_t reads = 0;
  for (const Wanted& wanted : wanted_) reads += batch.add(records(), wanted.place.page) ? 1 : 0;
  stats.read_requests += reads;
  stats.bytes_read += reads * records().layout().page_bytes();
  stats.read_rounds += reads != 0 ? 1 : 0;
  return !wanted_.empty();
}

// A wider round waits less, and reads more that the round's own results would have ruled out.
void DiskWalk::choose_by_estimates() {
  const TopK& best = found();
  const double error = errors_ == 0 ? 0 : std::sqrt(squared_errors_ / static_cast<double>(errors_));
  const double reach = best.threshold() + margin_ * error;
  // Within a radius there may be far fewer rows than places.
  const std::size_t lacking = best.threshold() == kInfinity ? best.k() - best.size() : 0;
  const std::size_t usual = kLeastRound + certain_ranks_ / 5 + pages_.in_order().size() / 8;
  const std::size_t most = std::min(most_pages_of(records()), std::max(usual, lacking));
  std::size_t rank = 0;
  for (const Neighbour node : frontier_.best().entries()) {
    if (wanted_.size() == most || (rank++ >= certain_ranks_ && node.distance() > reach)) return;
    const RecordPlace place = records().place_of(node.node());
    if (pages_.add(place.page)) wanted_.push_back({place, node});
  }
}

void DiskWalk::choose_originals() {
  for (; !unrefined_.empty() && wanted_.size() < most_pages_of(records());
       unrefined_ = unrefined_.subspan(1)) {
    const Hit& hit = unrefined_.front();
    const RecordPlace place = records().place_of(hit.position);
    if (pages_.add(place.page)) wanted_.push_back({place, {hit.distance, hit.position}});
  }
}

std::size_t DiskWalk::receive(const PageBatch& batch, std::size_t first) {
  for (const Wanted& wanted : wanted_) take_page(wanted, batch.page(first++));
  return wanted_.size();
}

// Every record of a page is scored, since it has been paid for.
void DiskWalk::take_page(const Wanted& wanted, const std::byte* page) {
  const PageLayout& layout = records().layout();
  const NodeLists& lists = *search_->graph.lists;
  const Node first_node = wanted.node.node() - wanted.place.index;
  const std::uint32_t list = lists.list_of_block(first_node / kBlockNodes);
  const std::size_t count =
      std::min<std::size_t>(layout.capacity(), lists.end_node(list) - first_node);
  vectors_.resize(count);
  for (std::size_t i = 0; i < count; ++i) vectors_[i] = layout.record(page, i);
  records().scorer().score(query_, vectors_, at_least(distances_, count));
  state_->stats.rows_scored += count;

  const double error = static_cast<double>(distances_[wanted.place.index]) - wanted.node.distance();
  squared_errors_ += error * error;
  ++errors_;
  TopK& best = found();
  const bool follows_links = !is_refining_ && !frontier_.has_met_all();
  for (std::size_t i = 0; i < count; ++i) {
    const bool was_wanted = i == wanted.place.index;
    if (!was_wanted && distances_[i] > best.threshold()) continue;
    const auto [id, position] = layout.label_of(vectors_[i], lists.rows());
    if (state_->hides(position)) continue;
    if (search_->filter.rows().allows(id, position)) {
      const Node node = first_node + i;
      best.offer({distances_[i], &best == &candidates_ ? node : position, id});
    }
    // Until there are enough results, any record passes for one.
    if (!follows_links || (!was_wanted && best.threshold() == kInfinity)) continue;
    for (std::size_t link = 0; link < layout.degree(); ++link) {
      frontier_.meet(layout.link_of(vectors_[i], link));
    }
  }
}

void walk_disk(const DiskSearch& search, QueryStates queries, Job& job) {
  // A reader may be far away, and then the fewer calls the better.
  const PageSource& source = search.graph.nodes.source();
  const bool is_local = source.file || source.input->in_place();
  const std::size_t team_size = is_local ? kLocalTeam : kRemoteTeam;
  const std::size_t grain =
      std::clamp<std::size_t>(ceil_div(queries.size(), job.threads()), 1, 128);
  search.graph.codes.preload(job);
  job.for_ranges(queries.size(), grain, [&](std::size_t begin, std::size_t end, std::size_t) {
    Job alone(job);
    const ReadScope scope(alone);
    Relay().run(search, queries.subspan(begin, end - begin), std::min(team_size, end - begin),
                alone);
  });
}

}  // namespace nearmost
