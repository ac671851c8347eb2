#pragma once

#include "nearmost/error.h"
#include "nearmost/index.h"
#include "nearmost/writer.h"
