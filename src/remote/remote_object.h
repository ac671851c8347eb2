#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "io/read_scope.h"
#include "remote/address.h"
#include "remote/credential_source.h"
#include "remote/message.h"

namespace nearmost::remote {

// Sends requests for one URL, many at once, and repeats those that fail for a passing reason. Safe
// for concurrent use.
class RemoteObject {
 public:
  // Uses the response to a request, or says what is wrong with it.
  using Take = FunctionRef<std::optional<Failure>(std::size_t request, const Response& response)>;

  RemoteObject(std::string_view url, RemoteOptions options);

  const Address& address() const { return address_; }
  const RemoteOptions& options() const { return options_; }

  // Returns when `take` has accepted a response to each request. Waiting ends when the thread's
  // ReadScope says so. `action` is the verb for an error's message.
  ReadCost exchange(std::string_view action, std::span<const Request> requests, Take take) const;
  // Tries only briefly, and cannot be cancelled: for cleaning up after a failure.
  void send_and_forget(const Request& request) const noexcept;

 private:
  class Exchange;

  RemoteOptions options_;
  Address address_;
  CredentialSource credentials_;
};

}  // namespace nearmost::remote
