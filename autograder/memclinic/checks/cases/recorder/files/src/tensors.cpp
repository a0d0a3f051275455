#include "tensors.h"

namespace camrec {

constexpr int kBlackLevel = 16;  // monitors show no detail below it

torch::Tensor as_tensor(const cv::Mat& image) {
  CV_Assert(image.depth() == CV_8U);
  const int64_t rows = image.rows, columns = image.cols, channels = image.channels();
  const int64_t row_stride = image.step;
  return torch::from_blob(image.data, {rows, columns, channels}, {row_stride, channels, 1}, torch::kUInt8);
}

cv::Mat as_image(const torch::Tensor& bytes) {
  TORCH_CHECK(bytes.dim() == 3 && bytes.is_contiguous(), "expected contiguous height x width x channels");
  return cv::Mat(bytes.size(0), bytes.size(1), CV_8UC(bytes.size(2)), bytes.data_ptr<uint8_t>());
}

torch::Tensor adopt_plane(cv::Mat plane) {
  CV_Assert(plane.type() == CV_32FC1 && plane.isContinuous());
  auto release = [plane](void*) mutable { plane.release(); };
  return torch::from_blob(plane.data, {plane.rows, plane.cols}, release, torch::kFloat32);
}

torch::Tensor new_total(const cv::Mat& image) {
  torch::Tensor total = torch::zeros_like(as_tensor(image));
  total = total.to(torch::kInt64);
  return total;
}

torch::Tensor develop(const torch::Tensor& values) {
  torch::Tensor lifted = values.to(torch::kFloat32) + kBlackLevel;
  lifted.round_().clamp_(0, 255);
  return lifted.to(torch::kUInt8).contiguous();
}

void scroll_columns(torch::Tensor pixels) {
  const int64_t moved = pixels.size(1) - 1;
  pixels.narrow(1, 1, moved).copy_(pixels.narrow(1, 0, moved).clone());
}

}  // namespace camrec
