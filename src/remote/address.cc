#include "remote/address.h"

#include <curl/curl.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <new>

#include "base/fail.h"

namespace nearmost {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

bool is_name(std::string_view text, std::string_view signs) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || signs.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

// In lower case, or empty if there is none.
std::string scheme_of(std::string_view location) {
  std::string scheme(location.substr(0, location.find(":/")));
  if (scheme.size() == location.size() || !is_name(scheme, "+")) return {};
  std::ranges::transform(scheme, scheme.begin(), [](unsigned char c) { return std::tolower(c); });
  return scheme;
}

bool is_web(std::string_view scheme) { return scheme == "http" || scheme == "https"; }

// No message repeats the text of a URL that is malformed, since there is no telling which part of
// it is secret.
class WebUrl {
 public:
  WebUrl(const std::string& text, std::string_view noun) : noun_(noun) {
    if (!parts_) throw std::bad_alloc();
    if (!is_web(scheme_of(text))) reject("{} must start with http:// or https://", noun);
    set(CURLUPART_URL, text.c_str(), CURLU_ALLOW_SPACE | CURLU_URLENCODE);
  }

  void set(CURLUPart part, const char* value, unsigned flags = 0) {
    const CURLUcode code = curl_url_set(parts_.get(), part, value, flags);
    if (code != CURLUE_OK) reject("{} is malformed: {}", noun_, curl_url_strerror(code));
  }

  std::string get(CURLUPart part) const {
    char* text = nullptr;
    curl_url_get(parts_.get(), part, &text, 0);
    const CurlText owner(text, curl_free);
    return text == nullptr ? "" : text;
  }

  std::string without_secrets() {
    for (const CURLUPart part :
         {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT}) {
      set(part, nullptr);
    }
    return get(CURLUPART_URL);
  }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts_{curl_url(), curl_url_cleanup};
  std::string_view noun_;
};

std::string given_or_inherited(std::string value, std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (value.empty()) value = remote::environment_variable(variable);
  }
  return value;
}

std::string bucket_url(const std::string& bucket, const std::string& region,
                       const RemoteOptions& options) {
  std::string endpoint =
      given_or_inherited(options.endpoint, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  bool in_host = options.virtual_hosted;
  if (endpoint.empty()) {
    endpoint = fmt::format("https://s3.{}.amazonaws.com{}", region,
                           region.starts_with("cn-") ? ".cn" : "");
    // Amazon's certificates cover one label, and old buckets have names that no host can.
    in_host =
        bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  }
  WebUrl parts(endpoint, "the endpoint");
  if (in_host) parts.set(CURLUPART_HOST, (bucket + '.' + parts.get(CURLUPART_HOST)).c_str());
  std::string url = parts.without_secrets();
  if (url.ends_with('/')) url.pop_back();
  return in_host ? url : url + '/' + bucket;
}

// As in Amazon's tools, the key is taken as it is written.
remote::Address s3_address(std::string_view path, const RemoteOptions& options) {
  const std::string bucket(path.substr(0, path.find('/')));
  if (!is_name(bucket, ".-_") || path.size() <= bucket.size() + 1) {
    reject("an S3 URL must be s3://bucket/key, with only letters, digits and '.-_' in the bucket");
  }
  std::string region = given_or_inherited(options.region, {"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (region.empty()) region = "us-east-1";
  if (!is_name(region, "-_")) reject("'{}' is not the name of a region", region);
  std::string url = bucket_url(bucket, region, options);
  for (std::size_t slash = bucket.size(); slash < path.size();) {
    const std::string_view segment = path.substr(slash + 1, path.find('/', slash + 1) - slash - 1);
    url += '/' + remote::escaped(segment);
    slash += segment.size() + 1;
  }
  return {url, fmt::format("'s3://{}'", path.substr(0, path.find('?'))), region,
          given_or_inherited(options.ca_file, {"AWS_CA_BUNDLE"})};
}

}  // namespace

bool is_url(std::string_view location) {
  const std::string scheme = scheme_of(location);
  return is_web(scheme) || scheme == "s3" ||
         (!scheme.empty() && location.substr(scheme.size()).starts_with("://"));
}

namespace remote {

Address address_of(std::string_view url, const RemoteOptions& options) {
  const std::string scheme = scheme_of(url);
  if (scheme.empty()) reject("a URL must start with http://, https:// or s3://");
  if (!is_web(scheme) && scheme != "s3") {
    fail(ErrorCode::not_supported, "a URL must start with http://, https:// or s3://, not {}://",
         scheme);
  }
  if (!url.substr(scheme.size()).starts_with("://")) {
    reject("the URL has one slash after '{}:', as if it had been normalised like a path", scheme);
  }
  if (url.find('\0') != std::string_view::npos) reject("a URL cannot hold a NUL byte");
  if (scheme == "s3") return s3_address(url.substr(scheme.size() + 3), options);
  WebUrl parts(std::string(url), "the URL");
  return {parts.get(CURLUPART_URL), fmt::format("'{}'", parts.without_secrets()), "",
          options.ca_file};
}

std::string escaped(std::string_view text) {
  if (text.empty()) return {};
  const CurlText encoded(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())),
                         curl_free);
  if (!encoded) throw std::bad_alloc();
  return encoded.get();
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set one
  return value == nullptr ? "" : value;
}

}  // namespace remote
}  // namespace nearmost
