#include <algorithm>
#include <vector>

#include "remote/refusal.h"
#include "remote/remote_object.h"

namespace nearmost {
namespace remote {
namespace {

constexpr std::size_t kPartsAtOnce = 4;

// S3 takes 10,000 parts, of at least 5 MiB. Doubling them now and then reaches its largest object.
std::size_t part_bytes(std::size_t parts_before) {
  return (std::size_t{8} << 20) << std::min<std::size_t>(parts_before / 1000, 9);
}

// Nothing shows at the URL until finish() succeeds, and an unfinished upload is aborted.
class Upload final : public Sink {
 public:
  Upload(std::string_view url, const RemoteOptions& options, Job& job)
      : object_(url, options), job_(job) {
    if (!object_.address().is_s3()) {
      fail(ErrorCode::not_supported, "cannot write {}: of URLs, only s3:// can be written",
           object_.address().name);
    }
  }

  ~Upload() override {
    if (!id_query_.empty()) object_.send_and_forget({.method = "DELETE", .query = id_query_});
  }

  void write(std::span<const std::byte> bytes) override {
    while (!bytes.empty()) {
      const std::size_t full = kPartsAtOnce * part_bytes(etags_.size());
      pending_.reserve(full);
      const auto piece = bytes.first(std::min(bytes.size(), full - pending_.size()));
      pending_.insert(pending_.end(), piece.begin(), piece.end());
      bytes = bytes.subspan(piece.size());
      if (pending_.size() == full) send_parts();
    }
  }

  void finish() {
    if (etags_.empty() && pending_.size() <= part_bytes(0)) {
      send({{.method = "PUT", .body = pending_}},
           [](std::size_t, const Response&) { return true; });
      return;
    }
    send_parts();
    complete();
  }

 private:
  // `accept` says whether a response with a good status holds what it should.
  void send(const std::vector<Request>& requests,
            FunctionRef<bool(std::size_t, const Response&)> accept) {
    const ReadScope scope(job_);
    object_.exchange("write", requests,
                     [&](std::size_t i, const Response& response) -> std::optional<Failure> {
                       if (response.status == 200 && accept(i, response)) return std::nullopt;
                       return refusal_of(response, object_.address());
                     });
  }

  void begin() {
    send({{.method = "POST", .query = "uploads=", .body = std::span<const std::byte>()}},
         [&](std::size_t, const Response& response) {
           const std::string_view id = response.element("UploadId");
           if (!id.empty()) id_query_ = "uploadId=" + escaped(id);
           return !id.empty();
         });
  }

  void send_parts() {
    if (id_query_.empty()) begin();
    const std::size_t first = etags_.size();
    std::vector<Request> requests;
    for (std::span<const std::byte> rest = pending_; !rest.empty();) {
      const auto part = rest.first(std::min(rest.size(), part_bytes(first)));
      rest = rest.subspan(part.size());
      etags_.emplace_back();
      requests.push_back({.method = "PUT",
                          .query = fmt::format("partNumber={}&{}", etags_.size(), id_query_),
                          .body = part});
    }
    send(requests, [&](std::size_t i, const Response& response) {
      etags_[first + i] = response.etag;
      return !response.etag.empty();
    });
    pending_.clear();
  }

  void complete() {
    std::string parts = "<CompleteMultipartUpload>";
    for (std::size_t i = 0; i < etags_.size(); ++i) {
      parts +=
          fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1, etags_[i]);
    }
    parts += "</CompleteMultipartUpload>";
    // S3 sends its 200 before it knows the outcome.
    send({{.method = "POST", .query = id_query_, .body = std::as_bytes(std::span(parts))}},
         [](std::size_t, const Response& response) { return !response.element("ETag").empty(); });
    id_query_.clear();
  }

  RemoteObject object_;
  Job& job_;
  std::vector<std::byte> pending_;
  std::string id_query_;  // while a multipart upload is open
  std::vector<std::string> etags_;
};

}  // namespace
}  // namespace remote

void write_to_url(std::string_view url, const std::function<void(Sink&)>& produce,
                  const RemoteOptions& options, const Context& context) {
  Job job(context);
  job.begin("uploading", 0);
  remote::Upload upload(url, options, job);
  produce(upload);
  upload.finish();
}

}  // namespace nearmost
