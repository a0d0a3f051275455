// Clips: the frames of a camera, exactly as its driver delivered them. README.md has the format.
#pragma once
#include <fstream>
#include <opencv2/core.hpp>
#include <string>
#include <vector>

namespace camrec {

class ClipReader {
 public:
  explicit ClipReader(const std::string& path);
  // Point `frame` at the next picture, in BGR. It is good until the next call. False at the end.
  bool next(cv::Mat& frame);
  // The same, where a clip must not end yet.
  cv::Mat first();

 private:
  std::ifstream file_;
  cv::Size size_;
  size_t pitch_ = 0;
  std::vector<char> buffer_;
};

void write_sample_clip(const std::string& path, cv::Size size, int frames);

}  // namespace camrec
