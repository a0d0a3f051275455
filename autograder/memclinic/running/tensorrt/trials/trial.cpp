#include "trial.h"

#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "events.h"

extern "C" char __executable_start;

using clinic::require;
using clinic::detail::json_string;
using clinic::detail::send;

namespace trial {
namespace {

constexpr char BUILDING[] = "CLINIC_BUILDING";

// With TensorRT's own blocks guarded, loading even a tiny engine takes over half a minute.
__attribute__((constructor)) void spareTensorRT() { guard_only_own_blocks(); }

std::filesystem::path program() { return std::filesystem::read_symlink("/proc/self/exe"); }
std::filesystem::path inputFile(const std::string& name) { return program().replace_filename("inputs") / name; }
std::filesystem::path planFile(size_t index) { return program().replace_filename("plan-" + std::to_string(index)); }
std::filesystem::path stepsFile() { return program().replace_filename("builder-steps"); }

void value(const std::string& name, const std::string& json) {
  send("value", ",\"name\":" + json_string(name) + ",\"value\":" + json);
}

bool write(const std::filesystem::path& file, const clinic::Plan& plan) {
  return bool(std::ofstream(file, std::ios::binary).write(plan.data(), plan.size()).flush());
}

clinic::Plan read(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void save(const Plans& plans) {
  for (size_t i = 0; i < plans.size(); i++) require(write(planFile(i), plans[i]), "saving the engine");
  std::ofstream(stepsFile()) << guard_step;
}

Plans load() {
  Plans plans;
  for (size_t i = 0; std::filesystem::exists(planFile(i)); i++) plans.push_back(read(planFile(i)));
  std::ifstream(stepsFile()) >> guard_step;  // the parent numbers the steps of both processes in one row
  return plans;
}

// If the builder fails, it has reported why, and this process ends in the same way.
void buildInAnotherProcess() {
  std::string path = program();
  char* arguments[] = {path.data(), nullptr};
  pid_t builder;
  setenv(BUILDING, "1", 1);
  guard_pass_on_key();
  require(posix_spawn(&builder, path.c_str(), nullptr, nullptr, arguments, environ) == 0, "posix_spawn");
  unsetenv("CLINIC_KEY");
  require(cudaFree(nullptr), "starting CUDA");  // meanwhile, as it takes up to a second
  int status = 0;
  while (waitpid(builder, &status, 0) < 0 && errno == EINTR) {}
  if (WIFSIGNALED(status)) {
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
  }
  if (status != 0 || !std::filesystem::exists(stepsFile())) _exit(WEXITSTATUS(status));
}

// If the time limit ends the run while one of these lives, that is not held against the answer.
struct AwaitingBuilder {
  AwaitingBuilder() { value("awaiting a builder", "true"); }
  ~AwaitingBuilder() { value("awaiting a builder", "false"); }
};

// Answers that are judged together mostly want the same plan, so one builds it and the others wait.
struct Turn {
  int lock;
  explicit Turn(const std::string& file) : lock(open((file + ".lock").c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0666)) {
    AwaitingBuilder awaiting;
    flock(lock, LOCK_EX);
  }
  ~Turn() { close(lock); }
};

class StandIn : public clinic::Layer {
 public:
  explicit StandIn(const clinic::Fields& fields)
      : name_(fields[0].name), value_(*static_cast<const float*>(fields[0].data)) {}
  Layer* clone() const override { return new StandIn(*this); }
  clinic::Fields getFieldsToSerialize() override { return {{name_.c_str(), &value_, sizeof value_}}; }
  int enqueue(const nvinfer1::PluginTensorDesc*, const nvinfer1::PluginTensorDesc*, const void* const*, void* const*,
              void*, cudaStream_t) override {
    return 0;
  }

 private:
  std::string name_;
  float value_;
};

bool guardSees() {
  char* block = new char[5];
  const void* volatile address = block;
  delete[] block;
  return !guard_readable(address);
}

}  // namespace

bool hasInput(const std::string& name) { return std::filesystem::exists(inputFile(name)); }

Array input(const std::string& name) {
  std::ifstream file(inputFile(name), std::ios::binary);
  std::string dtype;
  Array array{};
  file >> dtype >> array.shape.nbDims;
  require(dtype == "float32", "reading an input");
  for (int axis = 0; axis < array.shape.nbDims; axis++) file >> array.shape.d[axis];
  file.get();
  array.values.resize(clinic::volume(array.shape));
  file.read(reinterpret_cast<char*>(array.values.data()), array.values.size() * sizeof(float));
  return array;
}

void step(const std::string& doing) {
  send("step", ",\"doing\":" + json_string(doing));
  guard_step++;
}

void record(const std::string& name, const Array& array) {
  std::string shape;
  for (int axis = 0; axis < array.shape.nbDims; axis++) shape += (axis ? "," : "") + std::to_string(array.shape.d[axis]);
  send("elements", ",\"name\":" + json_string(name) + ",\"dtype\":\"float32\",\"shape\":[" + shape + "]",
       {reinterpret_cast<const char*>(array.values.data()), array.values.size() * sizeof(float)});
}

void record(const std::string& name, const clinic::Plan& plan) {
  send("elements", ",\"name\":" + json_string(name) + ",\"dtype\":\"uint8\",\"shape\":[" + std::to_string(plan.size()) + "]",
       {plan.data(), plan.size()});
}

void number(const std::string& name, double number) { value(name, std::to_string(number)); }
void text(const std::string& name, const std::string& text) { value(name, json_string(text)); }

void lines(const std::string& name) {
  void* stack[64];
  std::string frames;
  for (int i = 0, depth = backtrace(stack, 64); i < depth; i++)
    if (guard_in_executable(stack[i]))
      frames += (frames.empty() ? "" : ",") + std::to_string(static_cast<char*>(stack[i]) - &__executable_start - 1);
  send("lines", ",\"name\":" + json_string(name) + ",\"site\":{\"line\":0,\"step\":0,\"frames\":[" + frames + "]}");
}

clinic::Plan givenPlan(const std::string& name) {
  std::ifstream file(inputFile(name), std::ios::binary);
  std::string header;
  require(bool(std::getline(file, header)), "reading an input");
  return {std::istreambuf_iterator<char>(file), {}};
}

clinic::Plan standInPlan(const char* plugin, const char* field, float value, const nvinfer1::Dims& largest) {
  require(clinic::registerPlugin<StandIn>(plugin), "registerPlugin");
  return clinic::buildPlan(plugin, {{field, &value, sizeof value}}, largest);
}

clinic::Plan keptPlan(const char* plugin, const clinic::Fields& fields, const nvinfer1::Dims& largest,
                      const clinic::Fields& saved) {
  std::string contents = plugin;
  for (int axis = 0; axis < largest.nbDims; axis++) contents += " " + std::to_string(largest.d[axis]);
  for (const clinic::Field& field : saved) {
    contents += " " + json_string(field.name) + std::to_string(field.bytes) + " ";
    contents.append(static_cast<const char*>(field.data), field.bytes);
  }
  std::string file = getenv("CLINIC_PLANS") + std::to_string(std::hash<std::string>{}(contents));
  Turn turn(file);
  if (clinic::Plan kept = read(file); !kept.empty()) return kept;

  clinic::Plan plan = clinic::buildPlan(plugin, fields, largest);
  // A plugin whose clones differ may have saved something else, and no other answer must get that plan.
  for (const clinic::Field& field : saved)
    if (!memmem(plan.data(), plan.size(), field.data, field.bytes)) return plan;
  std::string part = file + "." + std::to_string(getpid());
  if (write(part, plan)) std::rename(part.c_str(), file.c_str());  // a full or read-only cache costs only time
  return plan;
}

void finish() {
  send("complete");
  _exit(0);
}

int run(Plans (*build)(), void (*use)(const Plans&)) {
  if (getenv(BUILDING)) {
    save(build());
    return 0;
  }
  if (guardSees()) send("canary");
  // A second run, under compute-sanitizer, finds the engine already there.
  if (!std::filesystem::exists(stepsFile())) buildInAnotherProcess();
  use(load());
  send("complete");
  return 0;
}

}  // namespace trial

extern "C" void* __real_createInferBuilder_INTERNAL(void* logger, int32_t version);
extern "C" void* __wrap_createInferBuilder_INTERNAL(void* logger, int32_t version) {
  trial::AwaitingBuilder awaiting;
  return __real_createInferBuilder_INTERNAL(logger, version);
}
