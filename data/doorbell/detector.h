#pragma once
#include <opencv2/core.hpp>

// The change that counts as motion, from dark scenes to bright ones.
const int kLimits[4] = {8, 12, 16, 24};

class Detector {
 public:
  // Look only at this part of the frame from now on.
  void set_zone(cv::Rect zone, cv::Size size) {
    mask_.create(size, CV_8UC1);
    mask_(zone).setTo(255);
  }

  bool moved(const cv::Mat& frame, int brightness) {
    double change = 0;
    if (previous_.size() == frame.size()) {
      cv::absdiff(frame, previous_, difference_);
      change = cv::mean(difference_, mask_)[0];
    }
    previous_ = frame;
    return change > kLimits[brightness * 4 / 255];
  }

 private:
  cv::Mat previous_, difference_, mask_;
};
