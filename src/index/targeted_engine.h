#pragma once

#include <memory>

#include "index/engine.h"
#include "index/recall_curves.h"

// An engine knows only widths. These wrap it in one that turns a recall target into a width.
namespace nearmost {

// For a file that has been opened. Paimon's have no curves.
std::shared_ptr<const Engine> with_curves(std::shared_ptr<const Engine> engine,
                                          RecallCurves curves);
// For one that has just been built.
std::shared_ptr<const Engine> calibrated(std::shared_ptr<const Engine> engine, Job& job);

}  // namespace nearmost
