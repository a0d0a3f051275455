// The named values from which a plugin is made, and as which it is saved. Needs no TensorRT.
#pragma once
#include <cstddef>
#include <cstring>
#include <vector>

namespace clinic {

// A field owns nothing: it is the address of some bytes, and their number.
struct Field {
  const char* name;
  const void* data;
  size_t bytes;
};

using Fields = std::vector<Field>;

// Null if no field has that name.
inline const Field* findField(const Fields& fields, const char* name) {
  for (const Field& field : fields)
    if (std::strcmp(field.name, name) == 0) return &field;
  return nullptr;
}

}  // namespace clinic
