#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "nearmost/remote.h"

namespace nearmost::remote {

// Keeps the credentials that a callback gave until they expire. Safe for concurrent use.
class CredentialSource {
 public:
  using Pointer = std::shared_ptr<const Credentials>;

  // With no callback, it takes what the environment holds now.
  explicit CredentialSource(std::function<Credentials()> callback);

  // Asks again if it has none but `refused`, or if they are about to expire.
  Pointer get(const Pointer& refused = nullptr) const;

 private:
  std::function<Credentials()> callback_;
  mutable std::mutex mutex_;
  mutable Pointer current_;
};

}  // namespace nearmost::remote
