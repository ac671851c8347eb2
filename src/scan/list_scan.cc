#include "scan/list_scan.h"

#include <algorithm>
#include <vector>

#include "base/scratch.h"

namespace nearmost {
namespace {

// In distance components (rows x dimension x queries).
constexpr std::uint64_t kWorkToShare = std::uint64_t{1} << 20;
constexpr std::uint64_t kWorkBetweenChecks = std::uint64_t{1} << 24;
constexpr std::size_t kMostQueriesPerTask = 1024;
constexpr std::uint32_t kUnprobed = UINT32_MAX;

// The queries of each probed list.
class Visits {
 public:
  void gather(const ListSource& source, std::size_t queries, std::span<const std::uint32_t> lists) {
    for (const std::uint32_t list : probed_) place_of_[list] = kUnprobed;
    probed_.clear();
    if (place_of_.size() < source.list_count()) place_of_.resize(source.list_count(), kUnprobed);
    const std::size_t width = lists.size() / queries;
    ends_.clear();
    for (const std::uint32_t list : lists) {
      if (list == kNoList) continue;
      if (place_of_[list] == kUnprobed) {
        probed_.push_back(list);
        place_of_[list] = ends_.size();
        ends_.push_back(0);
      }
      ++ends_[place_of_[list]];
    }
    std::uint32_t total = 0;
    for (std::uint32_t& end : ends_) total += std::exchange(end, total);
    queries_.resize(total);
    for (std::uint32_t query = 0; query < queries; ++query) {
      for (const std::uint32_t list : lists.subspan(query * width, width)) {
        if (list != kNoList) queries_[ends_[place_of_[list]]++] = query;
      }
    }
  }

  // In the order they were first asked for.
  std::span<const std::uint32_t> probed() const { return probed_; }

  // Ascending.
  std::span<const std::uint32_t> queries_of(std::uint32_t list) const {
    const std::uint32_t place = place_of_[list];
    const std::uint32_t begin = place == 0 ? 0 : ends_[place - 1];
    return std::span(queries_).subspan(begin, ends_[place] - begin);
  }

 private:
  std::vector<std::uint32_t> place_of_;
  std::vector<std::uint32_t> probed_;
  std::vector<std::uint32_t> ends_;
  std::vector<std::uint32_t> queries_;
};

struct Workspace {
  Visits visits;
  std::vector<WantedPart> wave;
  std::vector<QueryState> helper_states;
};

struct Visitors : std::vector<QueryState*> {};

// A query's nearest lists go before all others, since they set the threshold that those are held
// to.
enum class Turn : std::uint8_t { first, later };

// Scans in waves: as many parts as one read call can fetch, and any number that are ready.
class ListScan {
 public:
  ListScan(const PartLoader& loader, QueryStates queries, std::span<const std::uint32_t> lists,
           const ScanFilter& filter, Job& job)
      : loader_(loader),
        queries_(queries),
        lists_(lists),
        width_(lists.size() / queries.size()),
        first_lists_(queries.size() == 1 ? 1 : std::min<std::size_t>(ceil_div(width_, 8), 6)),
        filter_(filter),
        job_(job) {}

  // The scratch space must not keep parts alive.
  ~ListScan() { work_->wave.clear(); }

  void run() {
    const ListSource& source = loader_.source();
    if (queries_.size() > 1) work_.discard_after_use();
    work_->visits.gather(source, queries_.size(), lists_);
    std::uint64_t wave_bytes = 0;
    for (const std::uint32_t list : work_->visits.probed()) {
      const std::size_t visitors = work_->visits.queries_of(list).size();
      const std::size_t parts = source.parts_in(list);
      for (std::uint32_t index = 0; index < parts; ++index) {
        WantedPart wanted = loader_.want({list, index}, visitors);
        const bool is_ready = wanted.part && wanted.part->acceleration_bytes() == 0;
        const std::uint64_t bytes = is_ready ? 0 : wanted.size.stored_bytes;
        if (wave_bytes + bytes > kMostBytesPerRead) {
          run_wave();
          wave_bytes = 0;
        }
        wave_bytes += bytes;
        work_->wave.push_back(std::move(wanted));
      }
    }
    run_wave();
  }

 private:
  void run_wave() {
    const std::size_t rounds = loader_.load(
        work_->wave, filter_.narrow ? Acceleration::never : Acceleration::when_it_pays, job_);
    if (rounds != 0) charge_reads(rounds);
    std::uint64_t work = 0;
    for (const WantedPart& wanted : work_->wave) work += wanted.size.rows * wanted.queries;
    const bool is_large = work * loader_.source().dimension() >= kWorkToShare;
    const std::size_t threads = is_large ? job_.threads() : 1;
    if (threads > 1 && queries_.size() < 4 * threads) {
      share_parts(threads);
    } else {
      share_queries(threads);
    }
    work_->wave.clear();
  }

  void charge_reads(std::size_t rounds) {
    std::vector<bool> waited(queries_.size());
    for (const WantedPart& wanted : work_->wave) {
      if (!wanted.was_read) continue;
      const std::uint32_t first = work_->visits.queries_of(wanted.id.list).front();
      queries_[first]->stats.bytes_read += wanted.size.stored_bytes;
      if (!waited[first]) queries_[first]->stats.read_rounds += rounds;
      waited[first] = true;
    }
  }

  // Each thread takes its own queries through all the parts.
  void share_queries(std::size_t threads) {
    const std::size_t tasks = round_up(ceil_div(queries_.size(), kMostQueriesPerTask), threads);
    job_.for_ranges(queries_.size(), ceil_div(queries_.size(), tasks),
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      const auto own = [&](std::uint32_t query) { return queries_[query]; };
                      scan_parts(work_->wave, Turn::first, begin, end, own);
                      scan_parts(work_->wave, Turn::later, begin, end, own);
                      for (std::size_t query = begin; query < end; ++query) {
                        queries_[query]->settle_postponed(filter_.rows);
                      }
                    });
  }

  // Each thread takes some of the parts, with its own copy of the few queries.
  void share_parts(std::size_t threads) {
    const std::size_t count = queries_.size();
    scan_parts(work_->wave, Turn::first, 0, count,
               [&](std::uint32_t query) { return queries_[query]; });
    QueryState* copies = at_least(work_->helper_states, (threads - 1) * count);
    for (std::size_t i = 0; i < (threads - 1) * count; ++i) {
      const QueryState& original = *queries_[i % count];
      copies[i].start(original.query, original.best.k(), original.best.threshold());
    }
    job_.for_each(work_->wave.size(), [&](std::size_t part, std::size_t worker) {
      scan_parts({&work_->wave[part], 1}, Turn::later, 0, count, [&](std::uint32_t query) {
        return worker == 0 ? queries_[query] : &copies[(worker - 1) * count + query];
      });
    });
    for (std::size_t i = 0; i < (threads - 1) * count; ++i) queries_[i % count]->absorb(copies[i]);
    for (QueryState* state : queries_) state->settle_postponed(filter_.rows);
  }

  void scan_parts(std::span<const WantedPart> parts, Turn turn, std::size_t begin, std::size_t end,
                  FunctionRef<QueryState*(std::uint32_t)> state_of) {
    const Scratch<Visitors> visitors;
    const std::size_t dimension = loader_.source().dimension();
    std::uint64_t work = 0;
    for (const WantedPart& wanted : parts) {
      const auto all = work_->visits.queries_of(wanted.id.list);
      visitors->clear();
      for (auto query = std::ranges::lower_bound(all, begin); query != all.end() && *query < end;
           ++query) {
        const auto nearest = lists_.subspan(*query * width_, first_lists_);
        const bool is_first =
            wanted.id.index == 0 && std::ranges::count(nearest, wanted.id.list) != 0;
        if (is_first == (turn == Turn::first)) visitors->push_back(state_of(*query));
      }
      if (visitors->empty()) continue;
      if (&wanted != &parts.back()) (&wanted)[1].part->prefetch_start();
      wanted.part->scan(*visitors, filter_);
      work += wanted.size.rows * visitors->size() * dimension;
      if (work > kWorkBetweenChecks) {
        job_.check();
        work = 0;
      }
    }
  }

  const PartLoader& loader_;
  QueryStates queries_;
  std::span<const std::uint32_t> lists_;
  std::size_t width_;
  std::size_t first_lists_;
  const ScanFilter& filter_;
  Job& job_;
  Scratch<Workspace> work_;
};

}  // namespace

void scan_lists(const PartLoader& loader, QueryStates queries, std::span<const std::uint32_t> lists,
                const ScanFilter& filter, Job& job) {
  if (!lists.empty()) ListScan(loader, queries, lists, filter, job).run();
}

}  // namespace nearmost
