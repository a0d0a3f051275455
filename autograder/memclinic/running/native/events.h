// Writing events to the parent. running/channel.py describes the format.
#pragma once
#include <cstdio>
#include <string>
#include <string_view>

#include "guard.h"

namespace clinic::detail {

inline std::string json_string(std::string_view text) {
  std::string out = "\"";
  for (unsigned char c : text) {
    char escaped[8] = {static_cast<char>(c)};
    if (c < 0x20 || c == '"' || c == '\\') std::snprintf(escaped, sizeof escaped, "\\u%04x", c);
    out += escaped;
  }
  return out + '"';
}

inline std::string json_block(const void* address) {
  char json[GUARD_JSON];
  guard_describe(address, json);
  return json;
}

// `fields` is empty, or JSON members that each begin with a comma.
inline void send(const std::string& event, const std::string& fields = "", std::string_view payload = {}) {
  std::string bytes = "{\"event\":\"" + event + "\",\"bytes\":" + std::to_string(payload.size()) + fields + "}\n";
  bytes += payload;
  guard_send(bytes.data(), bytes.size());
}

}  // namespace clinic::detail
