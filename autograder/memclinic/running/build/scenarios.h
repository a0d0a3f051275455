// Plays the C++ scenarios that the arguments name. The twin of child/player.py.
#pragma once
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "probe.h"

namespace scenarios {

using Table = std::map<std::string, void (*)()>;

inline int play(int argc, char** argv, const Table& table) {
  static const Table known = table;
  static const std::vector<std::string> names(argv + 1, argv + argc);
  return probe::run([] {
    const std::string inputs = std::getenv("CLINIC_INPUTS");
    for (const std::string& name : names) {
      probe::number("@" + name, 0);
      setenv("CLINIC_INPUTS", (inputs + "/" + name).c_str(), 1);
      known.at(name)();
    }
  });
}

}  // namespace scenarios
