#include "store/refine.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/scratch.h"
#include "io/read_scope.h"
#include "store/row_loader.h"

namespace nearmost {
namespace {

constexpr std::size_t kQueriesPerTask = 16;

struct Candidates : std::vector<Hit> {};

template <class Rows>
void offer_again(const Scorer& scorer, const Rows& rows, std::span<const Hit> candidates,
                 QueryState& state) {
  constexpr std::size_t kGroup = 32;
  std::array<const std::byte*, kGroup> vectors;
  std::array<float, kGroup> distances;
  for (std::size_t first = 0; first < candidates.size(); first += kGroup) {
    const auto group = candidates.subspan(first, std::min(kGroup, candidates.size() - first));
    for (std::size_t i = 0; i < group.size(); ++i)
      prefetch(vectors[i] = rows.row(group[i].position));
    scorer.score(state.query, std::span(vectors).first(group.size()), distances.data());
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (distances[i] <= state.best.threshold()) {
        state.best.offer({distances[i], group[i].position, group[i].id});
      }
    }
  }
  state.stats.rows_scored += candidates.size();
}

// The candidates that one read call serves.
class Round {
 public:
  Round(const StoredRows& rows, Job& job) : rows_(rows), job_(job) {}

  void add(QueryState& state, std::span<const Hit> candidates) {
    while (!candidates.empty()) {
      const std::size_t room = rows_.loader->most_positions() - hits_.size();
      const auto some = candidates.first(std::min(room, candidates.size()));
      members_.push_back({&state, hits_.size(), some.size()});
      hits_.insert(hits_.end(), some.begin(), some.end());
      candidates = candidates.subspan(some.size());
      if (some.size() == room) run();
    }
  }

  void run() {
    std::vector<std::uint32_t> positions(hits_.size());
    std::ranges::transform(hits_, positions.begin(), &Hit::position);
    ReadScope scope(job_);
    LoadedRows loaded = rows_.loader->load(rows_.column, positions, job_);
    std::vector<ReadShare> shares;
    for (const Member& member : members_) {
      std::uint64_t reads = 0;
      for (const Hit& hit : hits_of(member)) reads += loaded.claim_read(hit.position) ? 1 : 0;
      shares.push_back({&member.state->stats, reads});
    }
    share_out(scope.take_cost(), shares);
    job_.for_ranges(members_.size(), kQueriesPerTask,
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      for (const Member& member : std::span(members_).subspan(begin, end - begin)) {
                        offer_again(rows_.scorer, loaded, hits_of(member), *member.state);
                      }
                    });
    members_.clear();
    hits_.clear();
  }

 private:
  struct Member {
    QueryState* state;
    std::size_t first;
    std::size_t count;
  };

  std::span<const Hit> hits_of(const Member& member) const {
    return std::span(hits_).subspan(member.first, member.count);
  }

  const StoredRows& rows_;
  Job& job_;
  std::vector<Member> members_;
  std::vector<Hit> hits_;
};

}  // namespace

void refine_candidates(const StoredRows& rows, QueryStates queries, std::size_t k, float radius,
                       Job& job) {
  const auto take_each = [&](QueryStates some, const auto& use) {
    const Scratch<Candidates> candidates;
    for (QueryState* state : some) {
      candidates->assign(state->best.unordered().begin(), state->best.unordered().end());
      state->best.reset(k, radius);
      use(*state, *candidates);
    }
  };
  if (rows.needs_loader()) {
    Round round(rows, job);
    take_each(queries,
              [&](QueryState& state, std::span<const Hit> hits) { round.add(state, hits); });
    round.run();
    return;
  }
  job.for_ranges(queries.size(), kQueriesPerTask,
                 [&](std::size_t begin, std::size_t end, std::size_t) {
                   take_each(queries.subspan(begin, end - begin),
                             [&](QueryState& state, std::span<const Hit> hits) {
                               offer_again(rows.scorer, rows.column, hits, state);
                             });
                 });
}

}  // namespace nearmost
