// Versions of TensorRT differ in what they do about a wrong order of deletion: crash, log, or nothing
// yet. So the deletions themselves are followed, and the verdict is the same with every version.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "trial.h"

using namespace nvinfer1;

namespace {

enum Kind { RUNTIME, ENGINE, CONTEXT };
const std::string NAMES[] = {"runtime", "engine", "context"};

std::vector<const void*> runtimes;          // that are alive, the newest last
std::map<const void*, const void*> makers;  // of the followed engines and contexts that are alive
void (*destructors[3])(void*);

int refused;

// An engine hands each call on to an object of the library's.
struct Opened : ICudaEngine {
  static const void* inner(const void* engine) { return static_cast<const ICudaEngine*>(engine)->*&Opened::mImpl; }
};

[[noreturn]] void tooEarly(Kind kind) {
  trial::text("too early", NAMES[kind]);
  trial::finish();
}

template <Kind kind>
void deleting(void* object) {
  trial::lines(NAMES[kind] + " lines");
  for (auto [made, maker] : makers)
    if (maker == object) tooEarly(kind);
  makers.erase(object);
  if (kind == ENGINE) makers.erase(Opened::inner(object));
  runtimes.erase(std::remove(runtimes.begin(), runtimes.end(), object), runtimes.end());
  destructors[kind](object);
}

// Replaces an entry of the table of virtual functions of the object's class, and returns the old one.
void* exchange(const void* object, size_t index, void* function) {
  void** entry = *static_cast<void** const*>(object) + index;
  size_t page = sysconf(_SC_PAGESIZE);
  void* start = reinterpret_cast<void*>(reinterpret_cast<size_t>(entry) / page * page);
  clinic::require(mprotect(start, page, PROT_READ | PROT_WRITE) == 0, "mprotect");
  return std::exchange(*entry, function);
}

IExecutionContext* noContext(const void* inner) {
  refused++;
  if (runtimes.empty()) tooEarly(RUNTIME);
  makers.emplace(inner, runtimes.back());
  return nullptr;
}

// The destructor is the only virtual function of these three public classes. By the C++ ABI of Linux,
// `delete` then calls the second entry of the class's table.
template <Kind kind>
void intercept(const void* object) {
  void* original = exchange(object, 1, reinterpret_cast<void*>(deleting<kind>));
  destructors[kind] = reinterpret_cast<void (*)(void*)>(original);
}

}  // namespace

extern "C" void* __real_createInferRuntime_INTERNAL(void* logger, int32_t version);
extern "C" void* __wrap_createInferRuntime_INTERNAL(void* logger, int32_t version) {
  void* runtime = __real_createInferRuntime_INTERNAL(logger, version);
  if (runtime) runtimes.push_back(runtime);
  return runtime;
}

void trial::followDeaths(const clinic::Plan& sample) {
  runtimes.clear();
  clinic::Engine engine(sample);
  intercept<RUNTIME>(runtimes.back());
  intercept<ENGINE>(&engine.context().getEngine());
  intercept<CONTEXT>(&engine.context());
}

void trial::follow(IExecutionContext& context) {
  if (runtimes.empty()) tooEarly(RUNTIME);
  makers.emplace(&context, &context.getEngine());
  makers.emplace(&context.getEngine(), runtimes.back());
}

int trial::refusingContexts(const ICudaEngine& sample, const std::function<void()>& work) {
  // A pointer to a virtual function begins with its offset in the table. x86 adds 1 to it, and Arm does not.
  auto function = &apiv::VCudaEngine::createExecutionContext;
  size_t offset;
  std::memcpy(&offset, &function, sizeof offset);
  const void* inner = Opened::inner(&sample);
  void** table = *static_cast<void** const*>(inner);  // `work` may delete the sample
  void* original = exchange(&table, offset / sizeof(void*), reinterpret_cast<void*>(noContext));
  refused = 0;
  work();
  exchange(&table, offset / sizeof(void*), original);
  return refused;
}

int trial::survivors() { return makers.size(); }
