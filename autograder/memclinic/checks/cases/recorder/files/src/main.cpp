#include <malloc.h>
#include <sys/resource.h>

#include <iostream>

#include "commands.h"

int main(int argc, char** argv) {
  // The device has little memory, so large blocks go back to the system as soon as they are freed.
  mallopt(M_MMAP_THRESHOLD, 128 * 1024);

  const camrec::Words words(argv + 1, argv + argc);
  for (const camrec::Command& command : camrec::all_commands()) {
    if (words.size() != 1 + command.parameters.size() || words[0] != command.name) continue;
    try {
      command.run({words.begin() + 1, words.end()});
    } catch (const std::exception& error) {
      std::cerr << "recorder: " << error.what() << "\n";
      return 1;
    }
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    std::cerr << "done, peak memory " << usage.ru_maxrss / 1024 << " MB\n";
    return 0;
  }
  for (const camrec::Command& command : camrec::all_commands()) {
    std::cerr << "recorder " << command.name;
    for (const std::string& parameter : command.parameters) std::cerr << " " << parameter;
    std::cerr << "\n";
  }
  return 2;
}
