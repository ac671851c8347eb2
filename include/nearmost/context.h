#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string_view>

namespace nearmost {

struct Progress {
  std::string_view stage;
  std::uint64_t done = 0;
  std::uint64_t total = 0;
};

// How one call may use the machine. No setting here changes a result.
struct Context {
  // The most threads to use, the caller's included; 0 means default_threads().
  std::size_t threads = 0;
  // Runs helper tasks in place of the shared pool. It may run them late or never.
  std::function<void(std::function<void()>)> executor{};
  // A stop request ends the call with ErrorCode::cancelled.
  std::stop_token stop{};
  // Called on the calling thread about 20 times a second. Throwing ends the call.
  std::function<void(const Progress&)> progress{};
};

// The CPUs this process may use, given its affinity mask and cgroup quota.
std::size_t default_threads();

// The instruction set the kernels run on: "avx512", "avx2", "neon" or "portable".
std::string_view simd_level();

}  // namespace nearmost
