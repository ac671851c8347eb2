#pragma once

#include <curl/curl.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "remote/address.h"
#include "remote/connections.h"
#include "remote/message.h"

namespace nearmost::remote {

// One attempt at a request at a time, on a libcurl easy handle. What it is given must outlive it.
class Transfer {
 public:
  Transfer(Connections& connections, const Address& address, const RemoteOptions& options);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  CURL* handle() const { return easy_.get(); }

  // `credentials` may be null.
  void start(const Request& request, const Credentials* credentials);
  // Takes libcurl's verdict, and says if no whole response came.
  std::optional<Failure> finish(CURLcode result);
  // Valid until the next start.
  Response response() const;

 private:
  template <class Value>
  void set(CURLoption option, Value value);
  void configure_connection();
  void sign(const Credentials& credentials);
  void add_header(const std::string& line);
  std::string_view header(const char* name) const;

  static std::size_t receive(char* bytes, std::size_t, std::size_t count, void* transfer);
  static int watch(void* transfer, curl_off_t, curl_off_t received, curl_off_t, curl_off_t sent);

  Connections& connections_;
  const Address& address_;
  const RemoteOptions& options_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
  std::string body_;
  std::size_t longest_body_ = 0;
  bool is_too_long_ = false;
  curl_off_t moved_ = 0;
  std::chrono::steady_clock::time_point last_moved_;
};

}  // namespace nearmost::remote
