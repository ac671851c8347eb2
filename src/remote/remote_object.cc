#include "remote/remote_object.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <random>

#include "base/arithmetic.h"
#include "remote/refusal.h"
#include "remote/transfer.h"

namespace nearmost::remote {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = RemoteOptions::Seconds;

constexpr auto kCheckInterval = std::chrono::milliseconds(20);
constexpr Seconds kLongestDelay{10};
constexpr Seconds kLongestCleanUp{2};
constexpr std::size_t kMostConnections = 1024;

void check_seconds(std::string_view name, Seconds time) {
  if (!(time.count() > 0 && time <= std::chrono::days(1))) {
    reject("{} must be above 0 seconds and at most a day, not {}", name, time.count());
  }
}

RemoteOptions checked(RemoteOptions options) {
  check_seconds("connect_timeout", options.connect_timeout);
  check_seconds("timeout", options.timeout);
  check_seconds("retry_delay", options.retry_delay);
  if (options.connections < 1 || options.connections > kMostConnections) {
    reject("connections must be from 1 to {}, not {}", kMostConnections, options.connections);
  }
  return options;
}

// Randomly shortened, so that requests that failed together don't return together.
Clock::duration delay_after(std::size_t failures, Seconds first) {
  std::random_device entropy;
  const Seconds full = std::min(first * std::exp2(failures - 1), std::max(first, kLongestDelay));
  return std::chrono::duration_cast<Clock::duration>(
      full * std::uniform_real_distribution(0.5, 1.0)(entropy));
}

}  // namespace

class RemoteObject::Exchange {
 public:
  Exchange(const RemoteObject& object, const RemoteOptions& options, std::string_view action,
           std::span<const Request> requests, Take take)
      : object_(object),
        options_(options),
        action_(action),
        requests_(requests),
        take_(take),
        connections_(options.connections) {}

  ReadCost run() {
    if (object_.address_.is_s3()) credentials_ = object_.credentials_.get();
    while (lanes_.size() < std::min(connections_.width(), requests_.size())) {
      begin_next(lanes_.emplace_back(connections_, object_.address_, options_));
    }
    while (unanswered_ != 0) {
      ReadScope::check();
      for (Lane& lane : lanes_) {
        if (lane.resumes && *lane.resumes <= Clock::now()) attempt(lane);
      }
      connections_.advance(kCheckInterval, [&](CURL* handle, CURLcode result) {
        conclude(*std::ranges::find(lanes_, handle, &Lane::handle), result);
      });
    }
    cost_.rounds = ceil_div(cost_.requests, std::max<std::size_t>(lanes_.size(), 1));
    return cost_;
  }

 private:
  // A request keeps its lane while it waits to be repeated, which slows us down for a busy server.
  struct Lane : Transfer {
    using Transfer::Transfer;

    std::size_t request = 0;
    std::size_t failures = 0;
    bool has_renewed = false;
    CredentialSource::Pointer signed_with;
    std::optional<Clock::time_point> resumes;
  };

  void begin_next(Lane& lane) {
    if (begun_ == requests_.size()) return;
    lane.request = begun_++;
    lane.failures = 0;
    lane.has_renewed = false;
    attempt(lane);
  }

  void attempt(Lane& lane) {
    lane.resumes.reset();
    lane.signed_with = credentials_;
    lane.start(requests_[lane.request], credentials_.get());
    ++cost_.requests;
  }

  void conclude(Lane& lane, CURLcode result) {
    std::optional<Failure> failure = lane.finish(result);
    const Response response = lane.response();
    cost_.bytes += response.body.size();
    if (!failure) failure = take_(lane.request, response);
    if (!failure) {
      --unanswered_;
      begin_next(lane);
    } else if (failure->remedy == Failure::Remedy::new_credentials && !lane.has_renewed) {
      lane.has_renewed = true;
      if (lane.signed_with == credentials_) credentials_ = object_.credentials_.get(credentials_);
      attempt(lane);
    } else if (failure->remedy == Failure::Remedy::wait && lane.failures < options_.retries) {
      lane.resumes = Clock::now() + delay_after(++lane.failures, options_.retry_delay);
    } else {
      give_up(*failure, lane.failures + 1);
    }
  }

  [[noreturn]] void give_up(const Failure& failure, std::size_t attempts) const {
    const bool lacks_key = failure.code == ErrorCode::permission_denied && credentials_ &&
                           credentials_->access_key_id.empty();
    fail(failure.code, "cannot {} {}: {}{}{}", action_, object_.address_.name, failure.reason,
         attempts == 1 ? "" : fmt::format(", after {} attempts", attempts),
         lacks_key ? " (no credentials were given, and AWS_ACCESS_KEY_ID is not set)" : "");
  }

  const RemoteObject& object_;
  const RemoteOptions& options_;
  std::string_view action_;
  std::span<const Request> requests_;
  Take take_;
  Connections connections_;
  std::deque<Lane> lanes_;
  CredentialSource::Pointer credentials_;
  std::size_t begun_ = 0;
  std::size_t unanswered_ = requests_.size();
  ReadCost cost_;
};

RemoteObject::RemoteObject(std::string_view url, RemoteOptions options)
    : options_(checked(std::move(options))),
      address_(address_of(url, options_)),
      credentials_(options_.credentials) {}

ReadCost RemoteObject::exchange(std::string_view action, std::span<const Request> requests,
                                Take take) const {
  return Exchange(*this, options_, action, requests, take).run();
}

void RemoteObject::send_and_forget(const Request& request) const noexcept {
  try {
    RemoteOptions brief = options_;
    brief.timeout = std::min(brief.timeout, kLongestCleanUp);
    brief.retries = std::min<std::size_t>(brief.retries, 1);
    const Context never_stopped;
    Job job(never_stopped);
    const ReadScope scope(job);
    const auto take = [&](std::size_t, const Response& response) -> std::optional<Failure> {
      if (response.status / 100 == 2) return std::nullopt;
      return refusal_of(response, address_);
    };
    Exchange(*this, brief, "clean up", {&request, 1}, take).run();
  } catch (...) {
    return;  // The failure that led here is the one to report.
  }
}

}  // namespace nearmost::remote
