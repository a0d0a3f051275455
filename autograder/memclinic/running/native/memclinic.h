// Pictures from C++ cells: clinic::draw({{"frame", mat}, {"tensor", tensor}});
#pragma once
#include <torch/types.h>

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>
#ifdef CLINIC_OPENCV
#include <opencv2/core.hpp>
#endif

namespace clinic {

// Refers to a tensor, a Mat or a vector for the length of one call. Describing one reads none of
// its elements, so it may dangle.
class Buffer {
 public:
  Buffer(const at::Tensor& tensor);
#ifdef CLINIC_OPENCV
  Buffer(const cv::Mat& mat);
#endif
  template <class T>
  Buffer(const std::vector<T>& vector) : Buffer(vector.data(), vector.size(), c10::CppTypeToScalarType<T>::value) {}

  std::string json() const { return json_; }
  at::Tensor elements() const;  // a contiguous copy on the host

 private:
  Buffer(const void* data, int64_t count, at::ScalarType dtype);
  void describe(const char* kind, const char* role, const void* block, size_t block_size);

  const at::Tensor* tensor_ = nullptr;
  void* address_ = nullptr;
  std::vector<int64_t> shape_, byte_strides_;
  at::ScalarType dtype_ = at::kByte;
  std::string json_ = "null";
};

using Named = std::initializer_list<std::pair<const char*, Buffer>>;

// Draw where the buffers lie in memory, and who owns it.
void draw(Named buffers);
// The same, zoomed in: the index of each element, the strides, and the bytes that are shared.
void draw_elements(Named buffers);
// Show buffers as images: height x width, or height x width x 3 in RGB order.
void show(Named images);

// An array that the notebook passed in with `%%isolated cpp --input NAME`.
at::Tensor tensor(const std::string& name);
#ifdef CLINIC_OPENCV
cv::Mat mat(const std::string& name);
#endif

// Counts the PyTorch operations that run while it lives, leaving out those that they call.
class OperationCounter {
 public:
  OperationCounter();
  OperationCounter(const OperationCounter&) = delete;
  ~OperationCounter();
  int64_t count() const;

 private:
  int64_t start_;
};

}  // namespace clinic
