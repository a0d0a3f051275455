// What is gathered over many frames.
#pragma once
#include <torch/types.h>

#include <deque>
#include <opencv2/core.hpp>

namespace camrec {

// The latest few frames, oldest first.
class PreRoll {
 public:
  void remember(const cv::Mat& frame);
  const std::deque<cv::Mat>& frames() const { return frames_; }

 private:
  std::deque<cv::Mat> frames_;
  cv::Mat spare_;
};

// Glows where the picture has changed lately.
class MotionMap {
 public:
  explicit MotionMap(const cv::Mat& frame);
  cv::Mat update(const cv::Mat& frame);

 private:
  torch::Tensor previous_, glow_;
};

// Averages away the sensor's noise. Older frames count for less.
class Denoiser {
 public:
  void blend(const torch::Tensor& pixels);
  const torch::Tensor& average() const { return average_; }

 private:
  torch::Tensor average_;
};

// A page of small pictures.
class ContactSheet {
 public:
  explicit ContactSheet(cv::Size frame);
  // False, and nothing is added, when the page is full.
  bool add(const cv::Mat& frame);
  const cv::Mat& page() const { return page_; }

 private:
  cv::Size cell_;
  cv::Mat page_;
  int used_ = 0;
};

}  // namespace camrec
