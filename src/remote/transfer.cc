#include "remote/transfer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <new>

namespace nearmost::remote {
namespace {

constexpr std::size_t kLongestMessage = std::size_t{64} << 10;
constexpr long kMostRedirects = 5;

int close_on_exec(void*, curl_socket_t socket, curlsocktype) {
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  return CURL_SOCKOPT_OK;
}

// A libcurl that a wheel bundles knows only the place of the distribution that built it.
const char* system_ca_file() {
  for (const char* file :
       {curl_version_info(CURLVERSION_NOW)->cainfo, "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (file != nullptr && access(file, R_OK) == 0) return file;
  }
  return nullptr;
}

// libcurl's longer messages are left out, since they can quote a URL.
Failure failure_of(CURLcode result, const RemoteOptions& options) {
  const auto passing = [](std::string reason) {
    return Failure{ErrorCode::unavailable, std::move(reason), Failure::Remedy::wait};
  };
  switch (result) {
    case CURLE_ABORTED_BY_CALLBACK:
      return passing(fmt::format("timed out after {} s of silence", options.timeout.count()));
    case CURLE_PEER_FAILED_VERIFICATION:
      return {ErrorCode::permission_denied,
              "the server's TLS certificate is not trusted, or is for another host"};
    case CURLE_SSL_CACERT_BADFILE:
      return {ErrorCode::invalid_argument, "the CA file is missing or holds no certificate"};
    case CURLE_UNSUPPORTED_PROTOCOL:
      return {ErrorCode::permission_denied,
              "the server does not speak HTTP, or redirects to a less secure protocol"};
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_URL_MALFORMAT:
      return {ErrorCode::unavailable, curl_easy_strerror(result)};
    default:
      return passing(curl_easy_strerror(result));
  }
}

}  // namespace

Transfer::Transfer(Connections& connections, const Address& address, const RemoteOptions& options)
    : connections_(connections), address_(address), options_(options) {
  if (!easy_) throw std::bad_alloc();
}

Transfer::~Transfer() { connections_.remove(handle()); }

template <class Value>
void Transfer::set(CURLoption option, Value value) {
  const CURLcode code = curl_easy_setopt(handle(), option, value);
  if (code != CURLE_OK) {
    fail(ErrorCode::not_supported, "libcurl refuses its option {}: {}", static_cast<int>(option),
         curl_easy_strerror(code));
  }
}

void Transfer::configure_connection() {
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_SOCKOPTFUNCTION, close_on_exec);
  set(CURLOPT_USERAGENT, "nearmost");
  set(CURLOPT_CONNECTTIMEOUT_MS, std::lround(std::ceil(1000 * options_.connect_timeout.count())));
  set(CURLOPT_PROTOCOLS_STR, address_.url.starts_with("https") ? "https" : "http,https");
  // A redirect would carry the session token to another host. libcurl holds a password back.
  set(CURLOPT_FOLLOWLOCATION, address_.is_s3() ? 0L : 1L);
  set(CURLOPT_MAXREDIRS, kMostRedirects);
  // ".." is an ordinary part of a key.
  set(CURLOPT_PATH_AS_IS, address_.is_s3() ? 1L : 0L);
  static const char* const kSystemFile = system_ca_file();
  if (const char* file = address_.ca_file.empty() ? kSystemFile : address_.ca_file.c_str()) {
    set(CURLOPT_CAINFO, file);
    // Given a folder of authorities as well, libcurl parses the file again for each connection.
    curl_easy_setopt(handle(), CURLOPT_CAPATH, nullptr);
  }
}

void Transfer::sign(const Credentials& credentials) {
  set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", address_.region).c_str());
  set(CURLOPT_USERNAME, credentials.access_key_id.c_str());
  set(CURLOPT_PASSWORD, credentials.secret_access_key.c_str());
  // S3 requires this header, and older versions of libcurl do not add it.
  add_header("x-amz-content-sha256: UNSIGNED-PAYLOAD");
  if (!credentials.session_token.empty()) {
    add_header("x-amz-security-token: " + credentials.session_token);
  }
}

void Transfer::add_header(const std::string& line) {
  curl_slist* longer = curl_slist_append(headers_.get(), line.c_str());
  if (longer == nullptr) throw std::bad_alloc();
  if (!headers_) headers_.reset(longer);
}

void Transfer::start(const Request& request, const Credentials* credentials) {
  curl_easy_reset(handle());
  headers_.reset();
  configure_connection();
  set(CURLOPT_URL, (address_.url + (request.query.empty() ? "" : "?") + request.query).c_str());
  set(CURLOPT_CUSTOMREQUEST, request.method);
  const auto [offset, size] = request.range.value_or(Extent{});
  if (request.range) set(CURLOPT_RANGE, fmt::format("{}-{}", offset, offset + size - 1).c_str());
  if (request.body) {
    add_header("content-type: application/octet-stream");
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
    // Null would make libcurl read the standard input.
    set(CURLOPT_POSTFIELDS, request.body->empty() ? static_cast<const void*>("")
                                                  : static_cast<const void*>(request.body->data()));
  }
  if (credentials != nullptr && !credentials->access_key_id.empty()) sign(*credentials);
  set(CURLOPT_HTTPHEADER, headers_.get());

  // Reserved now, since nothing may throw through libcurl.
  longest_body_ = std::max(size, kLongestMessage);
  body_.clear();
  body_.reserve(longest_body_);
  is_too_long_ = false;
  set(CURLOPT_WRITEFUNCTION, receive);
  set(CURLOPT_WRITEDATA, this);

  moved_ = 0;
  last_moved_ = std::chrono::steady_clock::now();
  set(CURLOPT_XFERINFOFUNCTION, watch);
  set(CURLOPT_XFERINFODATA, this);
  set(CURLOPT_NOPROGRESS, 0L);
  connections_.add(handle());
}

std::size_t Transfer::receive(char* bytes, std::size_t, std::size_t count, void* transfer) {
  auto& self = *static_cast<Transfer*>(transfer);
  self.is_too_long_ = self.body_.size() + count > self.longest_body_;
  if (self.is_too_long_) return 0;
  self.body_.append(bytes, count);
  return count;
}

// libcurl's own limit on slowness counts in whole seconds, and averages over several.
int Transfer::watch(void* transfer, curl_off_t, curl_off_t received, curl_off_t, curl_off_t sent) {
  auto& self = *static_cast<Transfer*>(transfer);
  const auto now = std::chrono::steady_clock::now();
  if (std::exchange(self.moved_, received + sent) != received + sent) self.last_moved_ = now;
  return static_cast<int>(now - self.last_moved_ > self.options_.timeout);
}

std::optional<Failure> Transfer::finish(CURLcode result) {
  connections_.remove(handle());
  if (result == CURLE_OK || is_too_long_) return std::nullopt;
  return failure_of(result, options_);
}

std::string_view Transfer::header(const char* name) const {
  curl_header* found = nullptr;
  const CURLHcode code = curl_easy_header(handle(), name, 0, CURLH_HEADER, -1, &found);
  return code == CURLHE_OK ? found->value : "";
}

Response Transfer::response() const {
  long status = 0;
  curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
  return {.status = status,
          .body = body_,
          .is_too_long = is_too_long_,
          .etag = header("ETag"),
          .last_modified = header("Last-Modified"),
          .content_range = header("Content-Range"),
          .bucket_region = header("x-amz-bucket-region")};
}

}  // namespace nearmost::remote
