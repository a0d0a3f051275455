// Between OpenCV's images and libtorch's tensors, which are height x width x channels.
#pragma once
#include <torch/types.h>

#include <opencv2/core.hpp>

namespace camrec {

// Views, which copy nothing.
torch::Tensor as_tensor(const cv::Mat& image);
cv::Mat as_image(const torch::Tensor& bytes);

// Turn a one-channel float image into a tensor that can be kept. It copies nothing.
torch::Tensor adopt_plane(cv::Mat plane);

// Zeros, to which any number of images like this one can be added.
torch::Tensor new_total(const cv::Mat& image);

// Brightness values of any type as the bytes of a picture.
torch::Tensor develop(const torch::Tensor& values);

// Move every column one place to the right. The last column is lost.
void scroll_columns(torch::Tensor pixels);

}  // namespace camrec
