#include "scan/read_ahead.h"

namespace nearmost {

CostedRead read_parts(const PartLoader& loader, std::span<const WantedPart> wanted, Job& job) {
  ReadScope scope(job);
  return {loader.read(wanted), scope.take_cost()};
}

// Where no thread can be started, wait() does the reading.
ReadAhead::ReadAhead(const PartLoader& loader, std::span<const WantedPart> wanted)
    : result_(std::async(std::launch::async | std::launch::deferred,
                         [&loader, wanted, stop = stop_.get_token()] {
                           const Context context{.threads = 1, .stop = stop};
                           Job job(context);
                           return read_parts(loader, wanted, job);
                         })) {}

CostedRead ReadAhead::wait(Job& job) {
  while (result_.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout)
    job.check();
  return result_.get();
}

}  // namespace nearmost
