#include "index/catalog.h"

#include <algorithm>
#include <array>

#include "index/auto_recipe.h"
#include "index/disk_engine.h"
#include "index/disk_recipe.h"
#include "index/flat_engine.h"
#include "index/graph_engine.h"
#include "index/ivf_flat_recipe.h"
#include "index/ivf_recipe.h"
#include "index/paimon_coded_recipes.h"
#include "index/paimon_engine.h"
#include "index/sparse_types.h"
#include "index/targeted_engine.h"
#include "paimon/ivf_flat.h"
#include "paimon/ivf_pq.h"
#include "paimon/ivf_rq.h"
#include "paimon/ivf_sq.h"

namespace nearmost {
namespace {

struct IndexType {
  std::string_view name;
  std::unique_ptr<Recipe> (*make_recipe)(OptionReader&);
  // For a type that is kept in our container.
  std::shared_ptr<const Engine> (*open)(const std::shared_ptr<const Container>&,
                                        const OpenOptions&);
};

constexpr std::array kTypes = {
    IndexType{"flat", flat_recipe, open_flat},
    IndexType{"hnsw", hnsw_recipe, open_graph},
    IndexType{"vamana", vamana_recipe, open_graph},
    IndexType{"diskann", diskann_recipe, open_diskann},
    IndexType{"ivf", ivf_recipe, open_ivf},
    IndexType{"ivf_rabitq", ivf_rabitq_recipe, open_ivf},
    IndexType{"ivf_flat", ivf_flat_recipe, nullptr},
    IndexType{"ivf_sq", ivf_sq_recipe, nullptr},
    IndexType{"ivf_pq", ivf_pq_recipe, nullptr},
    IndexType{"ivf_rq", ivf_rq_recipe, nullptr},
};

std::shared_ptr<const Engine> open_container(const std::shared_ptr<const Container>& container,
                                             const OpenOptions& options) {
  const std::string name = OptionReader(container->properties()).text("type").value_or("");
  const auto* type = std::ranges::find(kTypes, name, &IndexType::name);
  if (type == kTypes.end() || type->open == nullptr) {
    fail(ErrorCode::not_supported, "{} holds an index of the unknown type '{}'",
         container->input()->name(), name);
  }
  return holds_sparse_rows(*container) ? open_sparse(container, options)
                                       : type->open(container, options);
}

paimon::IvfFile open_paimon(const std::shared_ptr<const Input>& input,
                            std::span<const std::byte> header) {
  switch (load<paimon::Magic>(header.data())) {
    case paimon::Magic::ivf_flat:
      return paimon::open_ivf_flat(input, header);
    case paimon::Magic::ivf_sq:
      return paimon::open_ivf_sq(input, header);
    case paimon::Magic::ivf_pq:
      return paimon::open_ivf_pq(input, header);
    case paimon::Magic::ivf_rq:
      return paimon::open_ivf_rq(input, header);
    case paimon::Magic::diskann:
      fail(ErrorCode::not_supported, "{} is a Paimon DiskANN file, which cannot be read",
           input->name());
  }
  fail(ErrorCode::data_loss, "{} is not an index file, or its first bytes are damaged",
       input->name());
}

}  // namespace

std::unique_ptr<Recipe> make_recipe(OptionReader options) {
  std::array<std::string_view, kTypes.size()> names;
  std::ranges::transform(kTypes, names.begin(), &IndexType::name);
  const auto chosen = options.choice("index.type", names);
  auto recipe = chosen ? kTypes.at(*chosen).make_recipe(options) : auto_recipe(options);
  options.reject_others(chosen ? names.at(*chosen) : "type=auto");
  return recipe;
}

std::shared_ptr<const Engine> open_engine(std::shared_ptr<const RangeReader> reader,
                                          const OpenOptions& options) {
  const auto input = std::make_shared<const Input>(std::move(reader));
  const SharedBytes header = input->fetch(Extent{0, kFileHeaderBytes});
  if (Container::recognises(header.bytes)) {
    const auto container = std::make_shared<const Container>(input, header.bytes);
    return with_curves(open_container(container, options), RecallCurves::of(*container));
  }
  return with_curves(std::make_shared<PaimonEngine>(open_paimon(input, header.bytes), options), {});
}

}  // namespace nearmost
