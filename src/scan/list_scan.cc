#include "scan/list_scan.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/scratch.h"
#include "scan/read_ahead.h"

namespace nearmost {
namespace {

// In distance components (rows x dimension x queries).
constexpr std::uint64_t kWorkToShare = std::uint64_t{1} << 20;
// However short a row is, sifting it costs about this many.
constexpr std::size_t kLeastRowCost = 32;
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
    const auto for_visits = [&](const auto& visit) {
      for (std::uint32_t query = 0; query < queries; ++query) {
        for (const std::uint32_t list : lists.subspan(query * width, width)) {
          if (list == kNoList) break;
          visit(query, list);
        }
      }
    };
    ends_.clear();
    for_visits([&](std::uint32_t /*query*/, std::uint32_t list) {
      if (place_of_[list] == kUnprobed) {
        probed_.push_back(list);
        place_of_[list] = ends_.size();
        ends_.push_back(0);
      }
      ++ends_[place_of_[list]];
    });
    std::uint32_t total = 0;
    for (std::uint32_t& end : ends_) total += std::exchange(end, total);
    queries_.resize(total);
    for_visits([&](std::uint32_t query, std::uint32_t list) {
      queries_[ends_[place_of_[list]]++] = query;
    });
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
  std::vector<WantedPart> next_wave;
  std::vector<QueryState> helper_states;
};

struct Visitors : std::vector<QueryState*> {};

// A query's nearest lists go before all others, since they set the threshold that those are held
// to.
enum class Turn : std::uint8_t { first, later };

// Scans in waves: as many parts as one read call can fetch, and any number that are ready.
// The next wave is read while one is scanned.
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
  ~ListScan() {
    work_->wave.clear();
    work_->next_wave.clear();
  }

  void run() {
    if (queries_.size() > 1) work_.discard_after_use();
    work_->visits.gather(loader_.source(), queries_.size(), lists_);
    loader_.expect(work_->visits.probed());
    fill(work_->wave);
    CostedRead read = read_parts(loader_, work_->wave, job_);
    for (;;) {
      fill(work_->next_wave);
      std::optional<ReadAhead> ahead;
      if (!work_->next_wave.empty() && read.bytes.took_a_read && job_.threads() > 1) {
        ahead.emplace(loader_, work_->next_wave);
      }
      run_wave(std::move(read));
      if (work_->next_wave.empty()) return;
      read = ahead ? ahead->wait(job_) : read_parts(loader_, work_->next_wave, job_);
      std::swap(work_->wave, work_->next_wave);
    }
  }

 private:
  void fill(std::vector<WantedPart>& wave) {
    const std::span<const std::uint32_t> probed = work_->visits.probed();
    std::uint64_t bytes = 0;
    for (; next_list_ < probed.size(); ++next_list_, next_index_ = 0) {
      const std::uint32_t list = probed[next_list_];
      const std::size_t visitors = work_->visits.queries_of(list).size();
      for (const std::size_t parts = loader_.source().parts_in(list); next_index_ < parts;
           ++next_index_) {
        WantedPart wanted = loader_.want({list, next_index_}, visitors);
        const bool is_ready = wanted.part && wanted.part->acceleration_bytes() == 0;
        bytes += is_ready ? 0 : wanted.size.stored_bytes;
        if (bytes > kMostBytesPerRead && !wave.empty()) return;
        wave.push_back(std::move(wanted));
      }
    }
  }

  void run_wave(CostedRead read) {
    loader_.load(work_->wave, std::move(read.bytes),
                 filter_.narrow ? Acceleration::never : Acceleration::when_it_pays, job_);
    if (read.cost.rounds != 0) charge(read.cost);
    std::uint64_t work = 0;
    for (const WantedPart& wanted : work_->wave) work += wanted.size.rows * wanted.queries;
    const bool is_large =
        work * std::max(loader_.source().dimension(), kLeastRowCost) >= kWorkToShare;
    const std::size_t threads = is_large ? job_.threads() : 1;
    if (threads > 1 && queries_.size() < 4 * threads) {
      share_parts(threads);
    } else {
      share_queries(threads);
    }
    work_->wave.clear();
  }

  void charge(const ReadCost& cost) {
    std::vector<ReadShare> shares;
    for (QueryState* state : queries_) shares.push_back({&state->stats, 0});
    for (const WantedPart& wanted : work_->wave) {
      const std::uint32_t first = work_->visits.queries_of(wanted.id.list).front();
      if (wanted.was_read) shares[first].weight += wanted.size.stored_bytes;
    }
    share_out(cost, shares);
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
        if (is_first != (turn == Turn::first)) continue;
        visitors->push_back(state_of(*query));
        if (filter_.measures_share && is_first && nearest.front() == wanted.id.list) {
          visitors->back()->first_list_share = wanted.part->share_allowed(filter_.rows);
        }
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
  // The first part that is in no wave yet.
  std::size_t next_list_ = 0;
  std::uint32_t next_index_ = 0;
};

}  // namespace

void scan_lists(const PartLoader& loader, QueryStates queries, std::span<const std::uint32_t> lists,
                const ScanFilter& filter, Job& job) {
  if (!lists.empty()) ListScan(loader, queries, lists, filter, job).run();
}

}  // namespace nearmost
