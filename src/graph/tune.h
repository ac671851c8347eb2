#pragma once
#include <cstdlib>
inline double tune(const char* name, double value) {
  const char* text = getenv(name);
  return text ? atof(text) : value;
}
