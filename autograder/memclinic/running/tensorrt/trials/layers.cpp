// Builds an engine around an answer's layer, loads it in another process, and runs it in several ways.
// Its inputs are "x0", "x1" and so on, the least of them last; "values": the field's, and another; and
// "plan", the engine that comes out if the layer saves just that field.
#include "layers.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "calls.h"

using namespace nvinfer1;
using clinic::require;

namespace trial {
namespace {

constexpr size_t MARGIN = 1 << 20;  // bytes on each side of a buffer
constexpr int POISON = 0xFF;        // which reads as NaN

// Device memory between two margins, all of it poisoned.
class Fenced {
 public:
  explicit Fenced(size_t bytes) : bytes_(bytes) {
    require(cudaMalloc(&start_, bytes + 2 * MARGIN), "cudaMalloc");
    require(cudaMemset(start_, POISON, bytes + 2 * MARGIN), "cudaMemset");
  }
  Fenced(const Fenced&) = delete;
  ~Fenced() { cudaFree(start_); }
  float* data() const { return reinterpret_cast<float*>(static_cast<char*>(start_) + MARGIN); }

  void upload(const std::vector<float>& values) {
    require(cudaMemcpy(data(), values.data(), bytes_, cudaMemcpyHostToDevice), "cudaMemcpy");
  }
  std::vector<float> download() const {
    std::vector<float> values(bytes_ / sizeof(float));
    require(cudaMemcpy(values.data(), data(), bytes_, cudaMemcpyDeviceToHost), "cudaMemcpy");
    return values;
  }
  bool marginsWritten() const { return written(0) || written(MARGIN + bytes_); }

 private:
  bool written(size_t offset) const {
    static const std::string poison(MARGIN, char(POISON));
    std::string margin(MARGIN, 0);
    require(cudaMemcpy(margin.data(), static_cast<char*>(start_) + offset, MARGIN, cudaMemcpyDeviceToHost), "cudaMemcpy");
    return margin != poison;
  }

  size_t bytes_;
  void* start_;
};

struct AnswerRuns {
  bool before = std::exchange(calls.byTheAnswer, true);
  ~AnswerRuns() { calls.byTheAnswer = before; }
};

clinic::MakeLayer makeAnswer;
const char* fieldName;
Fenced* scratch;  // for the inference that is under way, if one is
int status;

// Stands between TensorRT and the answer. It gives the answer a fenced workspace of the size that it
// asked for, in place of TensorRT's, where a stray write could not be seen.
class Watched : public clinic::Layer {
 public:
  explicit Watched(const clinic::Fields& fields) : answer_((AnswerRuns(), makeAnswer(fields))) {}
  Watched(const Watched& other) : answer_((AnswerRuns(), other.answer_->clone())) {}
  Layer* clone() const override { return new Watched(*this); }
  clinic::Fields getFieldsToSerialize() override { return answer_->getFieldsToSerialize(); }
  size_t workspaceBytes(const Dims& largest) const { return AnswerRuns(), answer_->getWorkspaceSize(largest); }

  int enqueue(const PluginTensorDesc* inputDesc, const PluginTensorDesc* outputDesc, const void* const* inputs,
              void* const* outputs, void*, cudaStream_t stream) override {
    if (!scratch) return 0;  // some builders run a plugin to time it, and no verdict may depend on that
    AnswerRuns answerRuns;
    calls.inEnqueue = true;
    calls.given = stream;
    status = answer_->enqueue(inputDesc, outputDesc, inputs, outputs, scratch->data(), stream);
    calls.inEnqueue = false;
    cudaGetLastError();  // what the answer left unread is not TensorRT's to find
    return 0;
  }

 private:
  std::unique_ptr<Layer> answer_;
};

std::vector<Array> images() {
  std::vector<Array> found;
  while (hasInput("x" + std::to_string(found.size()))) found.push_back(input("x" + std::to_string(found.size())));
  return found;
}

Dims4 largest(const std::vector<Array>& arrays) {
  Dims4 sizes(1, 1, 1, 1);
  for (const Array& array : arrays)
    for (int axis = 0; axis < 4; axis++) sizes.d[axis] = std::max(sizes.d[axis], array.shape.d[axis]);
  return sizes;
}

// A layer of the same class with another value, as a second engine or context would have it.
class Rival {
 public:
  Rival(const Array& x, float value)
      : desc_{x.shape, DataType::kFLOAT, TensorFormat::kLINEAR, 1},
        layer_(makeAnswer({{fieldName, &value, sizeof value}})),
        x_(x.values.size() * sizeof(float)),  // left as NaN, which spreads to whatever is shared
        y_(x.values.size() * sizeof(float)),
        workspace_(layer_->getWorkspaceSize(x.shape)) {}

  void enqueue() {
    const void* inputs[] = {x_.data()};
    void* outputs[] = {y_.data()};
    calls.inEnqueue = false;
    layer_->enqueue(&desc_, &desc_, inputs, outputs, workspace_.data(), calls.given);
    calls.inEnqueue = true;
  }

 private:
  PluginTensorDesc desc_;
  std::unique_ptr<clinic::Layer> layer_;
  Fenced x_, y_, workspace_;
};

struct Inference {
  IExecutionContext& context;
  const Array& x;
  size_t workspaceBytes;
  size_t bytes = x.values.size() * sizeof(float);
  Fenced in{bytes}, out{bytes}, workspace{workspaceBytes};

  void enqueue(cudaStream_t stream) {
    clinic::bind(context, x.shape, in.data(), out.data());
    scratch = &workspace;
    require(context.enqueueV3(stream), "enqueueV3");
    scratch = nullptr;
  }

  void report(const std::string& name) {
    require(cudaDeviceSynchronize(), "waiting for the engine");
    record(name, {x.shape, out.download()});
    number(name + " status", status);
    number(name + " input written", std::memcmp(in.download().data(), x.values.data(), bytes) || in.marginsWritten());
    number(name + " output overrun", out.marginsWritten());
    number(name + " workspace overrun", workspace.marginsWritten());
  }

  void run(const std::string& name) {
    in.upload(x.values);
    require(cudaDeviceSynchronize(), "uploading");
    enqueue(cudaStreamPerThread);
    report(name);
  }

  // The input and the workspace are written late on the given stream, as by the layers before this one.
  void runOnBusyStream(const std::string& name) {
    clinic::DeviceArray source(x.values);
    clinic::HeldStream stream;
    require(cudaMemcpyAsync(in.data(), source.data(), bytes, cudaMemcpyDeviceToDevice, stream), "cudaMemcpyAsync");
    require(cudaMemsetAsync(workspace.data(), POISON, workspaceBytes, stream), "cudaMemsetAsync");
    calls.held = &stream;
    enqueue(stream);
    calls.held = nullptr;
    number("waited", !stream.stillHeld());
    // Work that went to another stream now runs first, every time.
    cudaStreamSynchronize(cudaStreamLegacy);
    cudaStreamSynchronize(cudaStreamPerThread);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    stream.release();
    report(name);
  }
};

Plans build() {
  step("building an engine around your layer, and saving it");
  require(clinic::registerPlugin<Watched>("Answer"), "registerPlugin");
  float value = input("values").values[0];
  clinic::Fields fields{{fieldName, &value, sizeof value}};
  // As in a builder, what is saved is a clone of a clone, whose originals have gone.
  std::unique_ptr<clinic::Layer> clone(Watched(fields).clone());
  clone.reset(clone->clone());
  clinic::Fields saved = clone->getFieldsToSerialize();
  bool usual = saved.size() == 1 && !std::strcmp(saved[0].name, fieldName) && saved[0].bytes == sizeof value &&
               !std::memcmp(saved[0].data, &value, sizeof value);
  return {usual ? givenPlan("plan") : keptPlan("Answer", fields, largest(images()), saved)};
}

void use(const Plans& plans) {
  std::vector<Array> all = images();
  std::vector<float> values = input("values").values;
  size_t workspaceBytes = Watched({{fieldName, &values[0], sizeof(float)}}).workspaceBytes(largest(all));
  number("workspace bytes", workspaceBytes);

  step("loading the engine in a new process");
  require(clinic::registerPlugin<Watched>("Answer"), "registerPlugin");
  clinic::Engine engine(plans[0]);
  auto on = [&](const Array& x) { return Inference{engine.context(), x, workspaceBytes}; };

  step("running the loaded engine");
  for (size_t i = 0; i < all.size(); i++) on(all[i]).run("y" + std::to_string(i));
  number("launches", calls.launches);

  step("running the engine on a busy stream");
  on(all.back()).runOnBusyStream("on a busy stream");

  step("running a second layer of your class between the kernels of the first");
  static Rival* rival;
  Rival second(all.back(), values[1]);
  rival = &second;
  calls.afterLaunch = [] { rival->enqueue(); };
  on(all.back()).run("beside another");
  calls.afterLaunch = nullptr;

  step("having CUDA refuse your launches");
  calls.spoilLaunches = true;
  on(all.back()).run("refused");
  step("destroying the engine");
}

}  // namespace

int runLayer(clinic::MakeLayer make, const char* field) {
  makeAnswer = make;
  fieldName = field;
  return run(build, use);
}

}  // namespace trial
