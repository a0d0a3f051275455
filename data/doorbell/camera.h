#pragma once
#include <opencv2/core.hpp>

// Paints its frames into two buffers in turn, so the previous frame stays as it was.
class Camera {
 public:
  void set_size(cv::Size size) {
    size_ = size;
    for (cv::Mat& buffer : buffers_) {
      if (buffer.cols < size.area()) buffer.create(1, size.area(), CV_8UC1);
    }
  }

  cv::Mat grab(int brightness) {
    turn_ = 1 - turn_;
    cv::Mat frame(size_, CV_8UC1, buffers_[turn_].data);
    frame.setTo(brightness);
    return frame;
  }

 private:
  cv::Size size_;
  cv::Mat buffers_[2];
  int turn_ = 0;
};
