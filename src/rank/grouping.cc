#include "rank/grouping.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace nearmost {

std::vector<Group> collect_groups(const GroupOptions& options, GroupFill fill,
                                  RankedSearch search) {
  const auto group_count = static_cast<std::size_t>(options.group_count);
  const auto group_size = static_cast<std::size_t>(options.k_per_group);
  std::unordered_map<std::int64_t, std::vector<Hit>> members;
  std::unordered_set<std::uint32_t> taken;
  const auto wanted = [&](std::uint32_t position) {
    const auto group = members.find(options.labels[position]);
    if (group == members.end()) return members.size() < group_count;
    return group->second.size() < group_size && !taken.contains(position);
  };

  for (std::size_t k = group_count * group_size; taken.size() < group_count * group_size; k *= 2) {
    const std::vector<Hit> hits = search(k, wanted);
    for (const Hit& hit : hits) {
      if (!wanted(hit.position)) continue;
      members[options.labels[hit.position]].push_back(hit);
      taken.insert(hit.position);
    }
    if (hits.size() < k) break;
    if (fill == GroupFill::enough_groups && members.size() == group_count) break;
  }

  std::vector<std::vector<Hit>> ranked;
  for (auto& [label, hits] : members) {
    std::sort(hits.begin(), hits.end());
    ranked.push_back(std::move(hits));
  }
  std::ranges::sort(ranked, [](const auto& a, const auto& b) { return a.front() < b.front(); });
  std::vector<Group> groups(ranked.size());
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    groups[i].label = options.labels[ranked[i].front().position];
    for (const Hit& hit : ranked[i]) {
      groups[i].ids.push_back(hit.id);
      groups[i].distances.push_back(hit.distance);
    }
  }
  return groups;
}

}  // namespace nearmost
