#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/random.h"
#include "nearmost/nearmost.h"

namespace nearmost::test {

float gaussian(Random& random);
std::vector<float> gaussians(std::size_t count, std::uint64_t seed);

// Runs `body` with the kernels of each instruction set that this CPU has.
void on_each_target(const std::function<void()>& body);

// Whether `body` throws an Error with this code and with `text` in its message.
testing::AssertionResult fails_with(ErrorCode code, const std::string& text,
                                    const std::function<void()>& body);

struct ByteSink final : Sink {
  std::vector<std::byte> bytes;

  void write(std::span<const std::byte> more) override {
    bytes.insert(bytes.end(), more.begin(), more.end());
  }
};

std::vector<std::byte> bytes_of(const Index& index);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace nearmost::test
