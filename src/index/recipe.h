#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "index/engine.h"
#include "nearmost/writer.h"

namespace nearmost {

// Collects checked rows for one file. It may refer to the Recipe that made it.
class Assembler {
 public:
  virtual ~Assembler() = default;

  // Adds all the rows or none. There is an id for each.
  virtual void add(Ids ids, Rows rows, Job& job) = 0;
  virtual void write(Sink& sink, Job& job) = 0;
};

// How to build an index of one type: its checked options and, once trained, its model.
class Recipe {
 public:
  virtual ~Recipe() = default;

  virtual std::size_t dimension() const = 0;
  virtual std::uint64_t estimate_size(std::uint64_t count) const = 0;
  // Rejects rows that the index cannot store.
  virtual void check_rows(Rows rows, Job& job) const = 0;

  // How many rows training wants; 0 if the type has no model.
  virtual std::size_t sample_size() const { return 0; }
  virtual void train(Rows /*sample*/, Job& /*job*/) {}
  // The same for a model that it would otherwise learn anew from the rows of each file. Only a
  // Trainer calls these, after train(), and its sample may be empty.
  virtual std::size_t shared_sample_size() const { return 0; }
  virtual void train_shared(Rows /*sample*/, Job& /*job*/) {}
  // Takes the arrays that it uses out of the model.
  virtual void adopt(Model& /*model*/) {}
  // The reverse: the arrays to adopt, and the options under which they fit. `options` starts as
  // those that made this recipe.
  virtual Model model() const { return {}; }
  virtual void settle(OptionMap& /*options*/) const {}

  virtual std::unique_ptr<Assembler> assembler() const = 0;
  // Indexes checked rows that are all at hand. `ids` may be empty.
  virtual std::shared_ptr<const Engine> build(Rows rows, Ids ids, Job& job) const = 0;
};

// Rejects ids that are neither absent nor one a row.
void check_ids(Ids ids, std::size_t rows);
// The given ids, or else `rows` of them that count up from `first`.
std::vector<std::int64_t> ids_or_positions(Ids ids, std::size_t rows, std::uint64_t first);

}  // namespace nearmost
