#include "remote/refusal.h"

#include <algorithm>
#include <cctype>

namespace nearmost::remote {
namespace {

// Only a plain word from a server is repeated: S3's messages quote tokens and signatures.
std::string_view if_plain(std::string_view word) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  return word.size() <= 40 && std::ranges::all_of(word, is_plain) ? word : "";
}

}  // namespace

Failure refusal_of(const Response& response, const Address& address) {
  const long status = response.status;
  const std::string_view word = if_plain(response.element("Code"));
  std::string reason = fmt::format("HTTP {}{}{}", status, word.empty() ? "" : " ", word);
  const std::string_view region = if_plain(response.bucket_region);
  if (address.is_s3() && !region.empty() && region != address.region &&
      (status / 100 == 3 || status == 400)) {
    return {ErrorCode::invalid_argument,
            fmt::format("{}: the bucket's region is {}, not {}", reason, region, address.region)};
  }
  if (status / 100 == 3) return {ErrorCode::unavailable, reason + ": the redirect is not followed"};
  if (word == "ExpiredToken" || word == "InvalidToken" || word == "TokenRefreshRequired" ||
      word == "InvalidAccessKeyId") {
    return {ErrorCode::permission_denied, reason,
            address.is_s3() ? Failure::Remedy::new_credentials : Failure::Remedy::none};
  }
  if (status == 401 || status == 403) return {ErrorCode::permission_denied, reason};
  if (status == 404 || status == 410) return {ErrorCode::not_found, reason};
  if (status == 405 || status == 501) return {ErrorCode::not_supported, reason};
  if (status / 100 == 4 && status != 408 && status != 429 && word != "RequestTimeout") {
    return {ErrorCode::invalid_argument, reason};
  }
  return {ErrorCode::unavailable, reason, Failure::Remedy::wait};
}

}  // namespace nearmost::remote
