#pragma once
#include <opencv2/core.hpp>
#include <string>

namespace camrec {

// Write a BGR picture as a BMP file, and make its folder if need be.
void save_bitmap(const cv::Mat& picture, const std::string& path);

}  // namespace camrec
