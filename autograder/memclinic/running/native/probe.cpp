#include "probe.h"

#include <ATen/record_function.h>

#include <fstream>

#include "events.h"

using clinic::detail::json_block;
using clinic::detail::json_string;
using clinic::detail::send;

namespace {

const std::pair<at::ScalarType, const char*> DTYPES[] = {
    {at::kByte, "uint8"},  {at::kChar, "int8"},    {at::kUInt16, "uint16"},  {at::kShort, "int16"},
    {at::kInt, "int32"},   {at::kFloat, "float32"}, {at::kDouble, "float64"}, {at::kHalf, "float16"},
    {at::kLong, "int64"},  {at::kBool, "bool"}};  // the first eight in the order of OpenCV's depths

std::string dtype_name(at::ScalarType dtype) {
  for (auto [known, name] : DTYPES)
    if (known == dtype) return name;
  return c10::toString(dtype);
}

std::string json_list(at::IntArrayRef numbers) {
  std::string out;
  for (int64_t n : numbers) out += (out.empty() ? "" : ",") + std::to_string(n);
  return "[" + out + "]";
}

void send_elements(const char* event, const std::string& name, const clinic::Buffer& buffer) {
  at::Tensor values = buffer.elements();
  if (dtype_name(values.scalar_type()) == c10::toString(values.scalar_type())) values = values.to(at::kFloat);
  send(event,
       ",\"name\":" + json_string(name) + ",\"dtype\":\"" + dtype_name(values.scalar_type()) +
           "\",\"shape\":" + json_list(values.sizes()),
       {static_cast<const char*>(values.const_data_ptr()), values.nbytes()});
}

void mark_place_in_output() { std::fputc('\x1e', stdout); }

// Counters share one callback, so an answer's own counter does not disturb the check's.
thread_local int64_t operations = 0, depth = 0, counters = 0;
thread_local at::CallbackHandle counting_callback;

// Drawing and printing must not change a verdict, so their blocks and operations are not counted.
struct Uncounted {
  at::DisableRecordFunctionGuard no_operations;
  Uncounted() { guard_pause_counting(); }
  ~Uncounted() { guard_resume_counting(); }
};

}  // namespace

// The linker sends the program's calls of at::print here, which is what `stream << tensor` calls.
extern "C" std::ostream& __real__ZN2at5printERSoRKNS_6TensorEl(std::ostream&, const at::Tensor&, int64_t);
extern "C" std::ostream& __wrap__ZN2at5printERSoRKNS_6TensorEl(std::ostream& stream, const at::Tensor& tensor, int64_t width) {
  Uncounted uncounted;
  return __real__ZN2at5printERSoRKNS_6TensorEl(stream, tensor, width);
}

namespace clinic {

void Buffer::describe(const char* kind, const char* role, const void* block, size_t block_size) {
  Uncounted uncounted;
  auto number = [](const void* p) { return std::to_string(reinterpret_cast<uintptr_t>(p)); };
  std::string extent = "{\"address\":" + number(block) + ",\"size\":" + std::to_string(block_size) + "}";
  json_ = std::string("{\"kind\":\"") + kind + "\",\"role\":\"" + role + "\",\"device\":\"" +
          (tensor_ ? tensor_->device().str() : "cpu") + "\",\"address\":" + number(address_) +
          ",\"shape\":" + json_list(shape_) + ",\"strides\":" + json_list(byte_strides_) + ",\"dtype\":\"" +
          dtype_name(dtype_) + "\",\"itemsize\":" + std::to_string(c10::elementSize(dtype_)) +
          ",\"block\":" + (block ? extent : "null") + ",\"guarded\":" + json_block(address_) + "}";
}

Buffer::Buffer(const at::Tensor& tensor) : tensor_(&tensor) {
  if (!tensor.defined()) return;
  address_ = const_cast<void*>(tensor.const_data_ptr());
  dtype_ = tensor.scalar_type();
  shape_ = tensor.sizes().vec();
  for (int64_t stride : tensor.strides()) byte_strides_.push_back(stride * tensor.element_size());
  const c10::Storage& storage = tensor.storage();
  if (storage.resizable())
    describe("Tensor", tensor.is_view() ? "view" : "owner", storage.data(), storage.nbytes());
  else
    describe("Tensor", storage.data_ptr().get_context() ? "holder" : "borrower", nullptr, 0);
}

#ifdef CLINIC_OPENCV
Buffer::Buffer(const cv::Mat& mat) : address_(mat.data), dtype_(DTYPES[mat.depth()].first) {
  for (int i = 0; i < mat.dims; i++) {
    shape_.push_back(mat.size[i]);
    byte_strides_.push_back(mat.step[i]);
  }
  if (mat.channels() > 1 || mat.dims == 0) {
    shape_.push_back(mat.dims ? mat.channels() : 0);
    byte_strides_.push_back(mat.elemSize1());
  }
  if (mat.u)
    describe("cv::Mat", mat.isSubmatrix() ? "view" : "owner", mat.u->origdata, mat.u->size);
  else
    describe("cv::Mat", "borrower", nullptr, 0);
}

cv::Mat mat(const std::string& name) {
  at::Tensor values = tensor(name);
  int depth = 0;
  while (DTYPES[depth].first != values.scalar_type()) depth++;
  TORCH_CHECK(depth < 8 && (values.dim() == 2 || values.dim() == 3), name, " does not fit in a cv::Mat");
  cv::Mat result(values.size(0), values.size(1), CV_MAKETYPE(depth, values.dim() == 3 ? values.size(2) : 1));
  std::memcpy(result.data, values.const_data_ptr(), values.nbytes());
  return result;
}
#endif

Buffer::Buffer(const void* data, int64_t count, at::ScalarType dtype)
    : address_(const_cast<void*>(data)), shape_{count}, dtype_(dtype) {
  byte_strides_.push_back(c10::elementSize(dtype));
  describe("std::vector", "owner", data, count * c10::elementSize(dtype));
}

at::Tensor Buffer::elements() const {
  if (tensor_) return tensor_->defined() ? tensor_->detach().cpu().clone(at::MemoryFormat::Contiguous) : at::empty({0});
  // Not from_blob, which would be noted as the program's own borrowing.
  at::Tensor values = at::empty(shape_, dtype_);
  char* out = static_cast<char*>(values.data_ptr());
  size_t itemsize = values.element_size();
  for (int64_t i = 0, count = values.numel(); i < count; i++) {
    int64_t offset = 0;
    for (int64_t axis = shape_.size(), rest = i; axis--; rest /= shape_[axis]) offset += rest % shape_[axis] * byte_strides_[axis];
    std::memcpy(out + i * itemsize, static_cast<char*>(address_) + offset, itemsize);
  }
  return values;
}

static void send_map(Named buffers, std::string elements) {
  Uncounted uncounted;
  std::string members;
  for (auto& [name, buffer] : buffers) members += (members.empty() ? "" : ",") + json_string(name) + ":" + buffer.json();
  send("draw", ",\"elements\":" + elements + ",\"buffers\":{" + members + "}");
  mark_place_in_output();
}

void draw(Named buffers) { send_map(buffers, "false"); }
void draw_elements(Named buffers) { send_map(buffers, "true"); }

void show(Named images) {
  Uncounted uncounted;
  for (auto& [name, image] : images) send_elements("image", name, image);
  send("show");
  mark_place_in_output();
}

at::Tensor tensor(const std::string& name) {
  std::ifstream file(std::getenv("CLINIC_INPUTS") + ("/" + name), std::ios::binary);
  TORCH_CHECK(file, "no input is called ", name, ": pass it with --input ", name);
  std::string dtype;
  size_t dims;
  file >> dtype >> dims;
  std::vector<int64_t> shape(dims);
  for (int64_t& size : shape) file >> size;
  file.get();
  for (auto [known, known_name] : DTYPES)
    if (dtype == known_name) {
      at::Tensor values = at::empty(shape, known);
      file.read(static_cast<char*>(values.data_ptr()), values.nbytes());
      return values;
    }
  throw std::invalid_argument("input " + name + " has the unsupported dtype " + dtype);
}

OperationCounter::OperationCounter() : start_(operations) {
  if (counters++) return;
  depth = 0;
  auto enter = [](const at::RecordFunction&) -> std::unique_ptr<at::ObserverContext> {
    operations += depth++ == 0;
    return nullptr;
  };
  auto leave = [](const at::RecordFunction&, at::ObserverContext*) { depth--; };
  counting_callback = at::addThreadLocalCallback(at::RecordFunctionCallback(enter, leave).scopes({at::RecordScope::FUNCTION}));
}
OperationCounter::~OperationCounter() {
  if (--counters == 0) at::removeCallback(counting_callback);
}
int64_t OperationCounter::count() const { return operations - start_; }

}  // namespace clinic

namespace probe {

void step(const std::string& doing) {
  send("step", ",\"doing\":" + json_string(doing));
  guard_step++;
}

void locate(const std::string& name, const clinic::Buffer& buffer) {
  send("buffer", ",\"name\":" + json_string(name) + ",\"buffer\":" + buffer.json());
}

void record(const std::string& name, const clinic::Buffer& buffer) {
  locate(name, buffer);
  send_elements("elements", name, buffer);
}

void number(const std::string& name, double value) {
  send("value", ",\"name\":" + json_string(name) + ",\"value\":" + (std::isfinite(value) ? std::to_string(value) : "null"));
}

int64_t hidden_conversions(size_t least, const std::function<void()>& work) {
  // RecordFunction takes plain function pointers, so the callbacks can capture nothing. Its
  // inputs() cannot be used unless NDEBUG is set as it was for libtorch, so ask the guard for sizes.
  static size_t least_bytes, before, found, nesting;
  static bool asked_for;
  least_bytes = least;
  found = nesting = 0;
  auto enter = [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
    std::string_view name = call.name();
    if (nesting++ == 0) asked_for = name == "aten::to" || name == "aten::type_as" || name == "aten::_to_copy";
    if (name == "aten::_to_copy") before = guard_allocations(least_bytes);
    return nullptr;
  };
  auto leave = [](const at::RecordFunction& call, at::ObserverContext*) {
    nesting--;
    if (!asked_for && std::string_view(call.name()) == "aten::_to_copy") found += guard_allocations(least_bytes) - before;
  };
  auto handle = at::addThreadLocalCallback(at::RecordFunctionCallback(enter, leave).scopes({at::RecordScope::FUNCTION}));
  work();
  at::removeCallback(handle);
  return found;
}

int run(void (*driver)()) {
  bool sees = !guard_readable(std::invoke([] { return at::empty({5}).data_ptr(); }));
#ifdef CLINIC_OPENCV
  sees &= !guard_readable(std::invoke([] { return cv::Mat(3, 5, CV_8UC3).data; }));
#endif
  if (sees) send("canary");
  driver();
  send("complete");
  return 0;
}

int run_for_leaks(void (*driver)()) {
  static auto round = driver;
  return run([] {
    round();
    double before = guard_live_bytes(1024);
    round();
    number("leaked", guard_live_bytes(1024) - before);
  });
}

}  // namespace probe
