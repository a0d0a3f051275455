#include "timeline.h"

#include "filters.h"
#include "tensors.h"

namespace camrec {

constexpr size_t kPreRollFrames = 5;
constexpr int kPaperGrey = 200;
constexpr int kColumns = 4, kRows = 3, kGap = 2;
constexpr double kFading = 0.75, kNewestShare = 0.25;

void PreRoll::remember(const cv::Mat& frame) {
  frame.copyTo(spare_);
  frames_.push_back(std::move(spare_));
  if (frames_.size() > kPreRollFrames) {
    spare_ = frames_.front();  // its memory serves for the next frame
    frames_.pop_front();
  }
}

MotionMap::MotionMap(const cv::Mat& frame)
    : previous_(as_tensor(frame).to(torch::kFloat32)), glow_(torch::zeros_like(previous_)) {}

cv::Mat MotionMap::update(const cv::Mat& frame) {
  torch::Tensor current = as_tensor(frame).to(torch::kFloat32);
  glow_.mul_(kFading).add_(previous_.sub_(current).abs_());
  previous_ = current;
  return as_image(develop(glow_)).clone();
}

void Denoiser::blend(const torch::Tensor& pixels) {
  average_ = average_.defined() ? torch::lerp(average_, pixels, kNewestShare) : pixels;
}

ContactSheet::ContactSheet(cv::Size frame)
    : cell_(frame.width / kShrink, frame.height / kShrink),
      page_(kGap + kRows * (cell_.height + kGap), kGap + kColumns * (cell_.width + kGap), CV_8UC3, cv::Scalar::all(kPaperGrey)) {}

bool ContactSheet::add(const cv::Mat& frame) {
  if (used_ == kColumns * kRows) return false;
  const cv::Point corner(kGap + used_ % kColumns * (cell_.width + kGap), kGap + used_ / kColumns * (cell_.height + kGap));
  draw_small(frame, page_(cv::Rect(corner, cell_)));
  used_++;
  return true;
}

}  // namespace camrec
