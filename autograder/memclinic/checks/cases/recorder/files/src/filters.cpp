#include "filters.h"

#include <opencv2/imgproc.hpp>

#include "tensors.h"

namespace camrec {
namespace {

constexpr int kUsualBrightness = 128;
constexpr int kFramesPerCurve = 8;
constexpr int kFittingSteps = 10;

std::vector<uchar> levels_for(const cv::Mat& frame) {
  const double gain = kUsualBrightness / std::max(cv::mean(frame)[1], 1.0);
  std::vector<uchar> levels(256);
  for (int level = 0; level < 256; level++) levels[level] = cv::saturate_cast<uchar>(level * gain);
  return levels;
}

}  // namespace

void draw_small(const cv::Mat& frame, cv::Mat target) {
  cv::resize(frame, target, target.size(), 0, 0, cv::INTER_AREA);
}

torch::Tensor find_edges(const cv::Mat& frame) {
  cv::Mat green, edges;
  cv::extractChannel(frame, green, 1);
  cv::Laplacian(green, edges, CV_32F);
  return adopt_plane(edges);
}

// Bright pixels clip, so the gains have no formula. They are fitted to a sample of the pixels.
torch::Tensor balance_white(const cv::Mat& frame) {
  torch::Tensor sample = as_tensor(frame).slice(0, 0, frame.rows, 8).slice(1, 0, frame.cols, 8).to(torch::kFloat32);
  torch::Tensor grey = sample.mean().clamp_min(1);
  torch::Tensor gains = torch::ones({3}, torch::requires_grad());
  for (int step = 0; step < kFittingSteps; step++) {
    torch::Tensor error = (sample * gains).clamp_max(255).flatten(0, 1).mean(0) / grey - 1;
    error.square().sum().backward();
    torch::NoGradGuard no_grad;
    gains -= 0.1 * gains.grad();
    gains.grad().zero_();
  }
  return gains.detach();
}

ToneCurve::ToneCurve(const cv::Mat& frame) : levels_(levels_for(frame)), table_(1, 256, CV_8U, levels_.data()) {}

void ToneCurve::follow(const cv::Mat& frame) {
  if (age_++ < kFramesPerCurve) return;
  age_ = 1;
  std::ranges::copy(levels_for(frame), levels_.begin());
}

}  // namespace camrec
