#pragma once

#include <nearmost.h>

#include "nearmost/collection.h"

struct nearmost_collection : nearmost::Collection {};

namespace nearmost::c {

Where to_where(const char* filter, const nearmost_table* params);

}  // namespace nearmost::c
