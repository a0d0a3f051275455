// Uses the recorder as its users do: from the command line. Every scenario is a list of commands.
//
// For command N, the inputs are "command N", "clip N" (the file) and "doing N". It runs in a process and
// a folder of its own, and what it printed, wrote and allocated is reported under names that begin "N ".
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <sstream>

#include "scenarios.h"

extern "C" int __real_main(int argc, char** argv);

namespace {

namespace fs = std::filesystem;

constexpr size_t SMALLEST_IMAGE = 2048, SMALLEST_LEAK = 256;  // bytes
constexpr int MOST_FILES = 100, LARGEST_FILE = 200'000;

// In memory that the command's process shares with this one.
struct Measures {
  bool taken;
  size_t images, peak;
  ssize_t left;
}* measures;

std::string text_of(const std::string& input) {
  at::Tensor bytes = probe::tensor(input);
  return {static_cast<const char*>(bytes.const_data_ptr()), bytes.nbytes()};
}

void record_file(const std::string& name, const fs::path& path) {
  at::Tensor bytes = at::empty({std::min<int64_t>(fs::file_size(path), LARGEST_FILE)}, at::kByte);
  std::ifstream(path, std::ios::binary).read(static_cast<char*>(bytes.data_ptr()), bytes.nbytes());
  probe::record(name, bytes);
}

[[noreturn]] void become_the_recorder(const std::string& command) {
  std::vector<char*> argv;
  std::istringstream words(command);
  for (std::string word; words >> word;) argv.push_back(strdup(word.c_str()));
  argv.push_back(nullptr);
  if (!std::freopen("stdout", "w", stdout) || !std::freopen("stderr", "w", stderr)) std::abort();

  static const size_t images = guard_allocations(SMALLEST_IMAGE), live = guard_live_bytes(SMALLEST_IMAGE);
  static const size_t held = guard_live_bytes(SMALLEST_LEAK);
  guard_peak_bytes(SMALLEST_IMAGE);
  std::atexit([] {
    *measures = {true, guard_allocations(SMALLEST_IMAGE) - images, guard_peak_bytes(SMALLEST_IMAGE) - live,
                 ssize_t(guard_live_bytes(SMALLEST_LEAK) - held)};
  });
  std::exit(__real_main(argv.size() - 1, argv.data()));
}

int run_command(const std::string& command) {
  *measures = {};
  const pid_t child = fork();
  if (child == 0) become_the_recorder(command);
  int status;
  if (child < 0 || waitpid(child, &status, 0) != child) std::abort();
  // After a crash, which the guard has reported, this process ends in the same way.
  if (WIFSIGNALED(status)) {
    std::signal(WTERMSIG(status), SIG_DFL);
    std::raise(WTERMSIG(status));
  }
  if (!measures->taken) _exit(WEXITSTATUS(status));
  return WEXITSTATUS(status);
}

void play_commands() {
  const fs::path home = fs::current_path();
  for (int index = 0, count = probe::tensor("commands").item<int>(); index < count; index++) {
    const std::string n = std::to_string(index);
    char folder[] = "command-XXXXXX";
    fs::current_path(mkdtemp(folder));
    std::ofstream("yard.clip", std::ios::binary) << text_of("clip " + n);

    probe::step(text_of("doing " + n));
    probe::number(n + " status", run_command(text_of("command " + n)));
    probe::number(n + " images", measures->images);
    probe::number(n + " peak", measures->peak);
    probe::number(n + " left", measures->left);
    int files = 0;
    for (const fs::directory_entry& file : fs::recursive_directory_iterator("."))
      if (file.is_regular_file() && file.path().filename() != "yard.clip" && files++ < MOST_FILES)
        record_file(n + " " + file.path().lexically_normal().string(), file.path());
    fs::current_path(home);
  }
}

}  // namespace

extern "C" int __wrap_main(int argc, char** argv) {
  measures = static_cast<Measures*>(mmap(nullptr, sizeof(Measures), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  scenarios::Table table;
  for (int index = 1; index < argc; index++) table[argv[index]] = play_commands;
  return scenarios::play(argc, argv, table);
}
