// What is done to one frame at a time.
#pragma once
#include <torch/types.h>

#include <opencv2/core.hpp>
#include <vector>

namespace camrec {

constexpr int kShrink = 5;

// Draw the frame, kShrink times smaller, into `target`.
void draw_small(const cv::Mat& frame, cv::Mat target);

// The edges of the green channel, as floats. They are stronger when the lens is in focus.
torch::Tensor find_edges(const cv::Mat& frame);

// A gain for each of blue, green and red, which makes the frame grey on average.
torch::Tensor balance_white(const cv::Mat& frame);

// Brings a dark picture up to a usual brightness.
class ToneCurve {
 public:
  explicit ToneCurve(const cv::Mat& frame);
  ToneCurve(const ToneCurve&) = delete;
  // Call it for every frame. The curve changes only now and then, so that the video does not flicker.
  void follow(const cv::Mat& frame);
  const cv::Mat& table() const { return table_; }

 private:
  std::vector<uchar> levels_;
  cv::Mat table_;
  int age_ = 0;
};

}  // namespace camrec
