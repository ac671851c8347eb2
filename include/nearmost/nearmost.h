#pragma once

#include "nearmost/collection.h"
#include "nearmost/error.h"
#include "nearmost/index.h"
#include "nearmost/remote.h"
#include "nearmost/writer.h"
