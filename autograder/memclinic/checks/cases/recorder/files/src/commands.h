#pragma once
#include <string>
#include <vector>

namespace camrec {

using Words = std::vector<std::string>;

struct Command {
  std::string name;
  Words parameters;
  void (*run)(const Words& arguments);
};

const std::vector<Command>& all_commands();

}  // namespace camrec
