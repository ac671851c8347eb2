#include "index/option_reader.h"
#include "nearmost/remote.h"

namespace nearmost {

RemoteOptions remote_options(const OptionMap& text) {
  OptionReader reader(text);
  RemoteOptions options;
  options.endpoint = reader.text("endpoint").value_or("");
  options.virtual_hosted = reader.flag("virtual_hosted").value_or(false);
  // The reader takes "auto" for unset, but some stores call their one region that.
  const auto region = text.find("region");
  options.region = reader.text("region").value_or(region == text.end() ? "" : region->second);
  options.ca_file = reader.text("ca_file").value_or("");
  for (const auto& [key, time] :
       {std::pair{"connect_timeout", &options.connect_timeout},
        std::pair{"timeout", &options.timeout}, std::pair{"retry_delay", &options.retry_delay}}) {
    *time = RemoteOptions::Seconds(reader.real(key, 0.001, 86400).value_or(time->count()));
  }
  options.retries = reader.number("retries", 0).value_or(options.retries);
  options.connections = reader.number("connections", 1).value_or(options.connections);
  const auto key = reader.text("access_key_id");
  const auto secret = reader.text("secret_access_key");
  const auto token = reader.text("session_token");
  if (key || secret || token) {
    options.credentials = [fixed = Credentials{key.value_or(""), secret.value_or(""),
                                               token.value_or("")}] { return fixed; };
  }
  reader.reject_others("remote files");
  return options;
}

}  // namespace nearmost
