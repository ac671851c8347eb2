#include "collection/change.h"

#include <algorithm>

namespace nearmost {

std::uint64_t Change::append_to(Log& log) const {
  std::vector<std::uint64_t> counts = {first_doc_id, killed.size(), columns.size()};
  std::vector<std::span<const std::byte>> parts = {{}, std::as_bytes(std::span(killed))};
  for (const Cells& cells : columns) {
    counts.push_back(cells.values());
    for (const Column& part : cells.parts()) {
      counts.push_back(part.size());
      parts.push_back(whole(part));
    }
  }
  parts.front() = std::as_bytes(std::span(counts));
  return log.append(parts);
}

Change Change::parse(SharedBytes payload, const Layout& layout, const Input& log) {
  const auto take = [&](std::uint64_t count, std::size_t width) {
    const std::size_t left = payload.bytes.size();
    if (count > left / width) log.damaged("a record is shorter than it says");
    const std::size_t padded = std::min(left, round_up(count * width, 8));
    return std::exchange(payload, payload.slice(padded, left - padded)).slice(0, count * width);
  };
  const auto take_numbers = [&](std::uint64_t count) {
    return copy_as<std::uint64_t>(take(count, sizeof(std::uint64_t)).bytes);
  };
  const std::vector<std::uint64_t> head = take_numbers(3);
  if (head[2] > layout.size()) log.damaged("a record has more columns than the schema");
  const std::vector<std::uint64_t> counts = take_numbers(4 * head[2]);
  Change change{.first_doc_id = head[0], .killed = take_numbers(head[1])};
  for (std::size_t column = 0; column < head[2]; ++column) {
    const std::uint64_t* own = &counts[4 * column];
    Cells::Parts parts;
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = {take(own[1 + i], 1), 1};
    change.columns.emplace_back(layout.format(column).width(), std::move(parts), own[0]);
  }
  return change;
}

}  // namespace nearmost
