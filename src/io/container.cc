#include "io/container.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "io/checksum.h"
#include "io/output.h"
#include "io/read_scope.h"

namespace nearmost {
namespace {

constexpr std::array<char, 8> kMagic = {'N', 'E', 'A', 'R', 'M', 'O', 'S', 'T'};
constexpr std::uint32_t kVersion = 1;
constexpr std::size_t kLeastBlockBytes = 64;

struct Header {
  std::array<char, 8> magic = kMagic;
  std::uint32_t version = kVersion;
  std::uint32_t directory_bytes = 0;
  std::uint64_t file_bytes = 0;
  std::uint64_t directory_checksum = 0;
  std::array<std::uint64_t, 3> reserved{};
  std::uint64_t own_checksum = 0;

  std::uint64_t expected_checksum() const {
    return checksum(std::as_bytes(std::span(this, 1)).first(offsetof(Header, own_checksum)));
  }
};
static_assert(sizeof(Header) == kFileHeaderBytes);

std::string block_property(std::string_view section) {
  return fmt::format("block_bytes.{}", section);
}

std::size_t block_bytes_in(const ContainerContents& contents, std::string_view section) {
  const auto found = contents.properties.find(block_property(section));
  return found == contents.properties.end() ? Section::kBlockBytes : std::stoul(found->second);
}

// Sections have no stored offsets: each starts at the next aligned place after the one before.
std::uint64_t start_after(std::uint64_t end, std::string_view name) {
  return round_up(end, name.ends_with(".sectors") ? kSectorBytes : kCacheLine);
}

Extent place_after(std::uint64_t& end, std::string_view name, std::uint64_t size,
                   std::size_t block_bytes) {
  const Extent extent{start_after(end, name), size};
  end = extent.offset + size + Section::checksum_bytes(size, block_bytes);
  return extent;
}

std::vector<std::byte> encode_directory(const ContainerContents& contents) {
  std::vector<std::byte> bytes;
  const auto put_number = [&](std::uint64_t number) {
    bytes.resize(bytes.size() + sizeof number);
    store(number, &bytes[bytes.size() - sizeof number]);
  };
  const auto put_text = [&](std::string_view text) {
    put_number(text.size());
    std::ranges::copy(std::as_bytes(std::span(text)), std::back_inserter(bytes));
  };
  put_number(contents.properties.size());
  for (const auto& [key, value] : contents.properties) {
    put_text(key);
    put_text(value);
  }
  put_number(contents.columns.size());
  for (const auto& [name, column] : contents.columns) {
    put_text(name);
    put_number(column.bytes());
  }
  return bytes;
}

void write_section(const Column& column, std::size_t block_bytes, Output& out, Job& job) {
  std::vector<std::uint64_t> checksums;
  std::vector<std::byte> partial;
  const auto put_block = [&](std::span<const std::byte> block) {
    checksums.push_back(checksum(block, out.position()));
    out.write(block);
  };
  const auto put = [&](std::span<const std::byte> bytes) {
    job.advance(bytes.size());
    while (!bytes.empty()) {
      const auto piece = bytes.first(std::min(bytes.size(), block_bytes - partial.size()));
      bytes = bytes.subspan(piece.size());
      if (piece.size() == block_bytes) {
        put_block(piece);
        continue;
      }
      partial.insert(partial.end(), piece.begin(), piece.end());
      if (partial.size() == block_bytes) put_block(std::exchange(partial, {}));
    }
  };
  column.stream(put, job);
  if (!partial.empty()) put_block(partial);
  out.write_array(checksums);
}

}  // namespace

void ContainerContents::set_block_bytes(std::string_view name, std::size_t power_of_two) {
  set(block_property(name), power_of_two);
}

void write_container(const ContainerContents& contents, Sink& sink, Job& job) {
  const std::vector<std::byte> directory = encode_directory(contents);
  Header header{.directory_bytes = static_cast<std::uint32_t>(directory.size()),
                .file_bytes = sizeof(Header) + directory.size(),
                .directory_checksum = checksum(directory)};
  for (const auto& [name, column] : contents.columns)
    place_after(header.file_bytes, name, column.bytes(), block_bytes_in(contents, name));
  header.own_checksum = header.expected_checksum();

  job.begin("writing", header.file_bytes);
  Output out(sink, job);
  out.write_value(header);
  out.write(directory);
  for (const auto& [name, column] : contents.columns) {
    out.pad_to(start_after(out.position(), name));
    write_section(column, block_bytes_in(contents, name), out, job);
  }
  out.flush();
}

bool Container::recognises(std::span<const std::byte> header) {
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < kMagic.size(); ++i) {
    wrong += static_cast<char>(header[i]) == kMagic[i] ? 0 : 1;
  }
  return wrong <= 1;
}

Container::Container(std::shared_ptr<const Input> input, std::span<const std::byte> header_bytes)
    : input_(std::move(input)) {
  const auto header = load<Header>(header_bytes.data());
  if (header.own_checksum != header.expected_checksum()) {
    input_->damaged("its header fails its checksum");
  }
  if (header.version != kVersion) {
    fail(ErrorCode::not_supported, "{} has format version {}, and this library reads version {}",
         input_->name(), header.version, kVersion);
  }
  size_ = header.file_bytes;
  input_->check({0, size_});
  const SharedBytes directory = input_->fetch(Extent{sizeof(Header), header.directory_bytes});
  if (checksum(directory.bytes) != header.directory_checksum) {
    input_->damaged("its directory fails its checksum");
  }
  read_directory(directory.bytes);
}

void Container::read_directory(std::span<const std::byte> directory) {
  std::uint64_t end = sizeof(Header) + directory.size();
  const auto take = [&](std::uint64_t size) {
    if (size > directory.size()) input_->damaged("its directory is cut short");
    return std::exchange(directory, directory.subspan(size)).first(size);
  };
  const auto take_number = [&] { return load<std::uint64_t>(take(sizeof(std::uint64_t)).data()); };
  const auto take_text = [&] {
    const auto bytes = take(take_number());
    return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  for (std::uint64_t left = take_number(); left > 0; --left) {
    const std::string key = take_text();
    properties_[key] = take_text();
  }
  for (std::uint64_t left = take_number(); left > 0; --left) {
    const std::string name = take_text();
    const std::uint64_t size = take_number();
    if (end > size_ || size > size_ - end) input_->damaged("section '{}' is too large", name);
    padding_.push_back({end, start_after(end, name) - end});
    sections_[name] = place_after(end, name, size, block_bytes(name));
  }
  if (end != size_) input_->damaged("its sections end at byte {}, not {}", end, size_);
}

std::uint64_t Container::number(std::string_view key, std::uint64_t least,
                                std::uint64_t most) const {
  const auto found = properties_.find(key);
  if (found == properties_.end()) input_->damaged("it has no property '{}'", key);
  const std::string& text = found->second;
  std::uint64_t value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (parsed.ec != std::errc{} || value < least || value > most) {
    input_->damaged("its property '{}' is out of range", key);
  }
  return value;
}

std::size_t Container::block_bytes(std::string_view name) const {
  const std::string key = block_property(name);
  if (!properties_.contains(key)) return Section::kBlockBytes;
  const std::uint64_t bytes = number(key, kLeastBlockBytes, Section::kBlockBytes);
  if (!std::has_single_bit(bytes)) input_->damaged("its property '{}' is no power of two", key);
  return bytes;
}

Extent Container::extent_of(std::string_view name, std::uint64_t rows,
                            std::size_t row_bytes) const {
  const auto found = sections_.find(name);
  if (found == sections_.end()) input_->damaged("it has no section '{}'", name);
  if (found->second.size != static_cast<__uint128_t>(rows) * row_bytes) {
    input_->damaged("section '{}' does not hold {} rows of {} bytes", name, rows, row_bytes);
  }
  return found->second;
}

Column Container::column(std::string_view name, std::uint64_t rows, std::size_t row_bytes,
                         Placement placement) const {
  return {std::make_shared<const Section>(input_, extent_of(name, rows, row_bytes), placement,
                                          block_bytes(name)),
          row_bytes};
}

void Container::verify(Job& job) const {
  job.begin("verifying", size_);
  const ReadScope scope(job);
  if (input_->size().value_or(size_) != size_) input_->damaged("bytes follow its last section");
  const Container reread(input_, input_->fetch(Extent{0, sizeof(Header)}).bytes);
  for (const SharedBytes& padding : input_->fetch(reread.padding_).extents) {
    if (std::ranges::any_of(padding.bytes, [](std::byte b) { return b != std::byte{0}; })) {
      input_->damaged("the padding between its sections is not zero");
    }
  }
  for (const auto& [name, extent] : reread.sections_) {
    Section(input_, extent, Placement::mapped, reread.block_bytes(name))
        .stream([&](std::span<const std::byte> piece) { job.advance(piece.size()); }, job);
  }
}

}  // namespace nearmost
