#pragma once

#include <future>
#include <span>
#include <stop_token>

#include "io/read_scope.h"
#include "scan/part_loader.h"

namespace nearmost {

struct CostedRead {
  PartBytes bytes;
  ReadCost cost;
};

CostedRead read_parts(const PartLoader& loader, std::span<const WantedPart> wanted, Job& job);

// The same on a thread of its own, which mostly waits and so takes no place in the pool. Destroying
// it stops the read.
class ReadAhead {
 public:
  ReadAhead(const PartLoader& loader, std::span<const WantedPart> wanted);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() { stop_.request_stop(); }

  CostedRead wait(Job& job);

 private:
  std::stop_source stop_;
  std::future<CostedRead> result_;
};

}  // namespace nearmost
