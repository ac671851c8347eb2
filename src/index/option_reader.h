#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "nearmost/options.h"

namespace nearmost {

inline constexpr std::size_t kMostDimensions = 65536;

// Parses text options. Each getter gives nothing for a key that is missing or "auto", and rejects a
// bad value. The keys that a type asks for are thereby its valid ones.
class OptionReader {
 public:
  explicit OptionReader(const OptionMap& options);

  // Fills in a key that the caller left to the library.
  void infer(std::string_view key, std::uint64_t value);

  std::optional<std::string> text(std::string_view key);
  std::optional<std::uint64_t> number(std::string_view key, std::uint64_t least,
                                      std::uint64_t most = INT64_MAX);
  std::optional<double> real(std::string_view key, double least, double most);
  std::optional<bool> flag(std::string_view key);
  // The index of the value among `names`.
  std::optional<std::size_t> choice(std::string_view key, std::span<const std::string_view> names);
  std::optional<std::size_t> choice(std::string_view key,
                                    std::initializer_list<std::string_view> names) {
    return choice(key, std::span(names));
  }
  std::optional<Encoding> encoding(std::string_view key);

  // These two are required.
  Metric metric();
  std::size_t dimension();
  std::uint64_t memory_budget();

  // Rejects any key that was not asked for, and lists those that were.
  void reject_others(std::string_view type) const;

 private:
  struct Given {
    std::string key;
    std::string value;
  };

  std::map<std::string, Given, std::less<>> given_;
  std::set<std::string, std::less<>> inferred_;
  std::set<std::string, std::less<>> asked_;
};

}  // namespace nearmost
