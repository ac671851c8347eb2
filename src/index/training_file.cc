// A Training in our container. docs/spark.md has the layout.
#include "io/container.h"
#include "nearmost/writer.h"
#include "remote/location.h"

namespace nearmost {
namespace {

constexpr std::uint64_t kVersion = 1;
constexpr std::string_view kType = "training";
constexpr std::string_view kOptionPrefix = "option.";
constexpr std::string_view kArrayPrefix = "model.";

void write_training(const Training& training, Sink& sink) {
  ContainerContents contents;
  contents.properties["type"] = kType;
  contents.set("version", kVersion);
  for (const auto& [key, value] : training.options().values) {
    contents.properties[std::string(kOptionPrefix) + key] = value;
  }
  for (auto& [name, values] : training.model()) {
    const std::string section = std::string(kArrayPrefix) + name;
    contents.set(section, values.size());
    contents.add(section, Column::of(std::move(values)));
  }
  const Context context{.threads = 1};
  Job job(context);
  write_container(contents, sink, job);
}

Container open_training(const std::shared_ptr<const Input>& input) {
  const SharedBytes header = input->fetch(Extent{0, kFileHeaderBytes});
  if (Container::recognises(header.bytes)) {
    Container file(input, header.bytes);
    const auto type = file.properties().find("type");
    if (type != file.properties().end() && type->second == kType) return file;
  }
  fail(ErrorCode::data_loss, "{} is not a saved training", input->name());
}

Training read_training(std::shared_ptr<const RangeReader> reader) {
  if (!reader) reject("the reader is null");
  const Container file = open_training(std::make_shared<const Input>(std::move(reader)));
  if (const std::uint64_t version = file.number("version", 1, UINT64_MAX); version != kVersion) {
    fail(ErrorCode::not_supported, "{} has training version {}, and this library reads version {}",
         file.input()->name(), version, kVersion);
  }
  OptionMap options;
  Model model;
  for (const auto& [key, value] : file.properties()) {
    if (key.starts_with(kOptionPrefix)) options[key.substr(kOptionPrefix.size())] = value;
    if (key.starts_with(kArrayPrefix)) {
      model[key.substr(kArrayPrefix.size())] =
          file.array<float>(key, file.number(key, 1, UINT64_MAX));
    }
  }
  return {std::move(options), std::move(model)};
}

}  // namespace

void Training::save(const std::filesystem::path& path) const {
  operation("Training.save",
            [&] { write_to_location(path, [&](Sink& sink) { write_training(*this, sink); }); });
}

void Training::save(Sink& sink) const {
  operation("Training.save", [&] { write_training(*this, sink); });
}

Training Training::load(const std::filesystem::path& path) {
  return operation("Training.load", [&] { return read_training(reader_at_location(path)); });
}

Training Training::load(std::shared_ptr<const RangeReader> reader) {
  return operation("Training.load", [&] { return read_training(std::move(reader)); });
}

}  // namespace nearmost
