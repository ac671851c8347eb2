#include "collection/fusion.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "collection/searcher.h"
#include "filter/scalars.h"

namespace nearmost {
namespace {

constexpr std::int64_t kLeastDefaultCandidates = 100;

// In one state, a key and its place stand for each other.
using Scores = std::unordered_map<Place, double>;

void check_method(const Fusion& fusion, std::size_t branches) {
  if (const auto* rrf = std::get_if<ReciprocalRank>(&fusion.method)) {
    if (!std::isfinite(rrf->rank_constant) || rrf->rank_constant < 0) {
      reject("rank_constant must be finite and at least 0, not {}", rrf->rank_constant);
    }
  } else if (const auto* weighted = std::get_if<Weighted>(&fusion.method)) {
    if (weighted->weights.size() != branches) {
      reject("there are {} weights for {} branches", weighted->weights.size(), branches);
    }
    if (!std::ranges::all_of(weighted->weights, [](double w) { return std::isfinite(w); })) {
      reject("weights must be finite");
    }
  } else if (!std::get<Reranker>(fusion.method)) {
    reject("the reranker is empty");
  }
}

// From 0 to 1, and higher for a nearer document.
double normalised(Metric metric, double distance) {
  if (metric == Metric::l2) return 1 - 2 * std::atan(distance) / std::numbers::pi;
  if (metric == Metric::inner_product) return 0.5 - std::atan(distance) / std::numbers::pi;
  return 1 - distance / (metric == Metric::cosine ? 2 : 4);
}

Scores summed(std::span<const Matches> lists,
              FunctionRef<double(std::size_t branch, std::size_t entry)> earned) {
  Scores scores;
  for (std::size_t branch = 0; branch < lists.size(); ++branch) {
    for (std::size_t entry = 0; entry < lists[branch].size(); ++entry) {
      scores[lists[branch].places()[entry]] += earned(branch, entry);
    }
  }
  return scores;
}

Scores reranked(const Reader& reader, std::span<const Matches> lists, const Fusion& fusion) {
  const Scores candidates = summed(lists, [](std::size_t, std::size_t) { return 0.0; });
  const std::vector<Scored> chosen = std::get<Reranker>(fusion.method)(lists);
  if (std::ssize(chosen) > fusion.k) {
    reject("the reranker returned {} documents, but k is {}", chosen.size(), fusion.k);
  }
  Scores scores;
  for (const auto& [key, score] : chosen) {
    const std::optional<Place> place = reader.find(key);
    if (!place || !candidates.contains(*place)) {
      reject("the reranker returned key {}, which no branch did", describe(key));
    }
    if (!scores.emplace(*place, score).second) {
      reject("the reranker returned key {} twice", describe(key));
    }
  }
  return scores;
}

Fused ranked(const Reader& reader, const Scores& scores, std::size_t k) {
  const Type key_type = reader.layout()[kKeyColumn].type;
  const auto key_at = [&](Place place) {
    return reader.state().table_at(place)[kKeyColumn][row_at(place)];
  };
  std::vector<std::pair<Place, double>> all(scores.begin(), scores.end());
  for (const auto& [place, score] : all) {
    if (!std::isfinite(score)) reject("a fused score is {}, and scores must be finite", score);
  }
  const auto end = all.begin() + static_cast<std::ptrdiff_t>(std::min(k, all.size()));
  std::partial_sort(all.begin(), end, all.end(), [&](const auto& a, const auto& b) {
    if (a.second != b.second) return a.second > b.second;
    if (is_text(key_type)) return key_at(a.first) < key_at(b.first);
    return ordinal_of(key_type, key_at(a.first)) < ordinal_of(key_type, key_at(b.first));
  });
  std::vector<Place> places;
  std::vector<double> best;
  for (const auto& [place, score] : std::span(all.begin(), end)) {
    places.push_back(place);
    best.push_back(score);
  }
  return {reader.records(std::move(places)), std::move(best)};
}

}  // namespace

Fused run_multi_query(Reader& reader, std::span<const Branch> branches, const Fusion& fusion,
                      const Context& context) {
  if (branches.size() < 2) reject("it takes at least two branches, not {}", branches.size());
  check_count("k", fusion.k);
  check_method(fusion, branches.size());
  std::vector<Matches> lists;
  std::vector<Metric> metrics;
  for (const Branch& branch : branches) {
    operation(fmt::format("branch {}", lists.size()), [&] {
      const std::int64_t candidates =
          branch.num_candidates.value_or(std::max(kLeastDefaultCandidates, fusion.k));
      check_count("num_candidates", candidates);
      Searcher searcher(reader, branch.search, context);
      if (searcher.query_count() != 1) reject("it takes one query, not {}", searcher.query_count());
      metrics.push_back(searcher.metric());
      lists.push_back(std::move(searcher.nearest(candidates).front()));
    });
  }
  const auto* rrf = std::get_if<ReciprocalRank>(&fusion.method);
  const auto* weighted = std::get_if<Weighted>(&fusion.method);
  const auto earned = [&](std::size_t branch, std::size_t entry) {
    if (rrf != nullptr) return 1 / (rrf->rank_constant + static_cast<double>(entry + 1));
    return weighted->weights[branch] * normalised(metrics[branch], lists[branch].distances[entry]);
  };
  const bool is_built_in = rrf != nullptr || weighted != nullptr;
  return ranked(reader, is_built_in ? summed(lists, earned) : reranked(reader, lists, fusion),
                fusion.k);
}

}  // namespace nearmost
