#include "index/ivf_flat_recipe.h"

#include "index/paimon_recipe.h"
#include "paimon/ivf_flat.h"

namespace nearmost {
namespace {

class IvfFlatRecipe final : public PaimonRecipe {
 public:
  explicit IvfFlatRecipe(OptionReader& options) : PaimonRecipe(options) { check_byte_limit(); }

 private:
  std::uint64_t row_bytes() const override { return dimension() * sizeof(float); }
  void write(ListSpool& rows, Sink& sink, Job& job) const override {
    paimon::write_ivf_flat(metric(), centroids().rows(), rows, sink, job);
  }
};

}  // namespace

std::unique_ptr<Recipe> ivf_flat_recipe(OptionReader& options) {
  return std::make_unique<IvfFlatRecipe>(options);
}

}  // namespace nearmost
