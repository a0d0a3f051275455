#pragma once
#include "guard.h"

namespace clinic::detail {
// Point every tensor that still borrows a freed device block at pages that fault.
// Weak, because a CUDA program without libtorch is linked without it.
__attribute__((weak)) void condemn(guard_block* block);
}  // namespace clinic::detail
