#include "remote/credential_source.h"

#include <algorithm>

#include "base/fail.h"
#include "remote/address.h"

namespace nearmost::remote {
namespace {

// Allows for a slow request and for clocks that differ.
constexpr auto kRenewalMargin = std::chrono::minutes(1);

void check(const Credentials& credentials) {
  if (credentials.access_key_id.empty() != credentials.secret_access_key.empty()) {
    reject("credentials need both an access key id and a secret access key");
  }
  // These two become headers.
  if (std::ranges::any_of(credentials.access_key_id + credentials.session_token,
                          [](unsigned char c) { return c <= ' '; })) {
    reject("the access key id or the session token holds a space or a control character");
  }
}

bool expire_soon(const Credentials& credentials) {
  return credentials.expiration &&
         *credentials.expiration < std::chrono::system_clock::now() + kRenewalMargin;
}

}  // namespace

CredentialSource::CredentialSource(std::function<Credentials()> callback)
    : callback_(std::move(callback)) {
  if (callback_) return;
  callback_ = [inherited = Credentials{environment_variable("AWS_ACCESS_KEY_ID"),
                                       environment_variable("AWS_SECRET_ACCESS_KEY"),
                                       environment_variable("AWS_SESSION_TOKEN")}] {
    return inherited;
  };
}

CredentialSource::Pointer CredentialSource::get(const Pointer& refused) const {
  {
    const std::scoped_lock lock(mutex_);
    if (current_ && current_ != refused && !expire_soon(*current_)) return current_;
  }
  // Unlocked, since the callback may take long, and the process may fork meanwhile.
  auto fresh = std::make_shared<const Credentials>(callback_());
  check(*fresh);
  const std::scoped_lock lock(mutex_);
  return current_ = std::move(fresh);
}

}  // namespace nearmost::remote
