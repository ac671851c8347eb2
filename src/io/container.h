#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/column.h"
#include "io/input.h"
#include "nearmost/options.h"

// Our checksummed file: text properties and named columns. docs/file-formats.md has the layout.
namespace nearmost {

inline constexpr std::size_t kFileHeaderBytes = 64;
// A section whose name ends in ".sectors" starts at a multiple of this.
inline constexpr std::size_t kSectorBytes = 4096;

struct ContainerContents {
  OptionMap properties;
  std::vector<std::pair<std::string, Column>> columns;

  void set(std::string_view key, std::uint64_t value) {
    properties[std::string(key)] = std::to_string(value);
  }
  void add(std::string_view name, Column column) { columns.emplace_back(name, std::move(column)); }
  // Checksums a column in smaller blocks than usual, so that a small piece of it is a small read.
  void set_block_bytes(std::string_view name, std::size_t power_of_two);
};

void write_container(const ContainerContents& contents, Sink& sink, Job& job);

// An open container, whose header and directory have been checked. Whatever is missing from it or
// has the wrong size is data_loss.
class Container {
 public:
  // True also if one byte of the magic is wrong, so that such a file is reported as damaged.
  static bool recognises(std::span<const std::byte> header);

  Container(std::shared_ptr<const Input> input, std::span<const std::byte> header);

  const std::shared_ptr<const Input>& input() const { return input_; }
  const OptionMap& properties() const { return properties_; }
  std::uint64_t number(std::string_view key, std::uint64_t least, std::uint64_t most) const;

  bool has(std::string_view name) const { return sections_.contains(name); }
  std::size_t block_bytes(std::string_view name) const;
  Extent extent_of(std::string_view name, std::uint64_t rows, std::size_t row_bytes) const;
  Column column(std::string_view name, std::uint64_t rows, std::size_t row_bytes,
                Placement placement = Placement::mapped) const;

  template <class T>
  std::vector<T> array(std::string_view name, std::uint64_t count) const {
    const Section section(input_, extent_of(name, count, sizeof(T)), Placement::mapped,
                          block_bytes(name));
    return copy_as<T>(section.need_all());
  }

  // Reads every byte afresh.
  void verify(Job& job) const;

 private:
  void read_directory(std::span<const std::byte> directory);

  std::shared_ptr<const Input> input_;
  OptionMap properties_;
  std::map<std::string, Extent, std::less<>> sections_;
  std::vector<Extent> padding_;
  std::uint64_t size_ = 0;
};

}  // namespace nearmost
