// Precompiled for pybind11 modules. <pybind11/stl.h> is left out: it changes how containers convert,
// so a module has to ask for it.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>
