#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nearmost/context.h"
#include "nearmost/io.h"
#include "nearmost/options.h"
#include "nearmost/rows.h"

// Building in steps, for data that arrives in batches or is larger than memory. Each of these
// objects serves one thread at a time.
namespace nearmost {

class Recipe;
class Assembler;
class Reservoir;

// A trained model's arrays by name, such as "centroids".
using Model = std::map<std::string, std::vector<float>, std::less<>>;

// Build options and a model, ready for one Writer.
class Training {
 public:
  // Takes a model that was trained elsewhere.
  Training(const BuildOptions& options, Model model);
  Training(Training&&) noexcept;
  Training& operator=(Training&&) noexcept;
  ~Training();

  // What the constructor needs to make one that writes the same bytes. The options are those that
  // were given, with the type and the model's shape as training settled them.
  BuildOptions options() const;
  Model model() const;

  // A checksummed file of those two. A path, which may be a URL, is replaced atomically.
  void save(const std::filesystem::path& path) const;
  void save(Sink& sink) const;
  static Training load(const std::filesystem::path& path);
  static Training load(std::shared_ptr<const RangeReader> reader);

 private:
  friend class Trainer;
  friend class Writer;
  Training(std::unique_ptr<Recipe> trained, OptionMap given);

  std::unique_ptr<Recipe> recipe_;
  OptionMap given_;
};

// Keeps a bounded sample of the rows it is shown. They are not indexed.
class Trainer {
 public:
  explicit Trainer(const BuildOptions& options);
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  std::size_t dimension() const;
  // The most rows that it keeps; 0 if it has nothing to learn.
  std::size_t sample_size() const;
  void add(Rows rows);
  // Uses up the trainer, unless it fails.
  Training finish(const Context& context = {});

 private:
  std::unique_ptr<Recipe> recipe_;
  std::unique_ptr<Reservoir> sample_;
  OptionMap given_;
};

// Collects rows and writes them as one index file. Past the `memory_budget` build option, rows
// wait in a temporary file.
class Writer {
 public:
  explicit Writer(Training training);
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;
  ~Writer();

  std::size_t dimension() const;
  // Adds the whole batch or none of it.
  void add(Ids ids, Rows rows, const Context& context = {});
  // Writes every row added so far, and may be repeated. A path is replaced atomically.
  void write(const std::filesystem::path& path, const Context& context = {});
  void write(Sink& sink, const Context& context = {});

 private:
  std::unique_ptr<Recipe> recipe_;
  std::unique_ptr<Assembler> assembler_;
  std::uint64_t count_ = 0;
};

}  // namespace nearmost
