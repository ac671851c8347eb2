#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "nearmost/context.h"
#include "nearmost/io.h"
#include "nearmost/options.h"

// Files at http://, https:// and s3:// URLs. Wherever a path is taken, such a URL is too, with the
// default options.
namespace nearmost {

// With no access key, requests are not signed.
struct Credentials {
  std::string access_key_id{};
  std::string secret_access_key{};
  std::string session_token{};
  std::optional<std::chrono::system_clock::time_point> expiration{};
};

struct RemoteOptions {
  using Seconds = std::chrono::duration<double>;

  // For s3://. If empty: AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, or else Amazon's.
  std::string endpoint{};
  // Whether the bucket goes before that endpoint's host name, and not in its path.
  bool virtual_hosted = false;
  // If empty: AWS_REGION, AWS_DEFAULT_REGION, or else us-east-1.
  std::string region{};
  // Called at first use, shortly before the expiration, and when the server says that they have
  // expired, on any thread that reads. If unset: AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and
  // AWS_SESSION_TOKEN.
  std::function<Credentials()> credentials{};
  // The authorities to trust, as PEM. If empty: AWS_CA_BUNDLE for s3://, or else the system's.
  std::filesystem::path ca_file{};

  Seconds connect_timeout{10};
  // How long a request may go without sending or receiving a byte.
  Seconds timeout{30};
  // How often a request is repeated after a failure that may pass. The delay doubles each time.
  std::size_t retries = 5;
  Seconds retry_delay{0.1};
  // The most requests in flight. The reads that a process makes at once divide them.
  std::size_t connections = 128;
};

// From text, with the fields' names as keys, times in seconds, and `access_key_id`,
// `secret_access_key` and `session_token` for fixed credentials.
RemoteOptions remote_options(const OptionMap& text);

// Whether it starts like a URL, and so is not taken for a path.
bool is_url(std::string_view location);

// Reads the object that is at `url` now. Once that is replaced, reads fail with
// ErrorCode::failed_precondition.
std::shared_ptr<RangeReader> url_reader(std::string_view url, const RemoteOptions& options = {});

// Replaces the object at an s3:// URL with all that `produce` writes, or leaves it as it was.
// `context` can stop it while it waits for the server.
void write_to_url(std::string_view url, const std::function<void(Sink&)>& produce,
                  const RemoteOptions& options = {}, const Context& context = {});

}  // namespace nearmost
