#include "camera.h"

#include <opencv2/imgproc.hpp>

namespace camrec {
namespace {

constexpr uint32_t kMagic = 52417;
constexpr int kRowAlignment = 64, kLargestSide = 8192;

struct Header {
  uint32_t magic, width, height, pitch;
};

// A yard at dusk. A red ball rolls through it, and a floodlight comes on at frame 20.
void paint_yard(cv::Mat& picture, int number) {
  const int width = picture.cols, height = picture.rows, light = number < 20 ? 1 : 2;
  for (int y = 0; y < height; y++) picture.row(y) = cv::Scalar(120, 110, 90) * (light * double(y) / height);
  cv::rectangle(picture, cv::Rect(width / 8, height * 3 / 4, width / 8, height / 6), cv::Scalar(10, 20, 30), cv::FILLED);
  cv::circle(picture, {number % 40 * width / 40, height / 2}, height / 6, cv::Scalar(30, 30, 250), cv::FILLED);
  cv::putText(picture, std::to_string(number), {width * 3 / 4, height / 5}, cv::FONT_HERSHEY_SIMPLEX, height / 200.0,
              cv::Scalar::all(255), 1 + height / 200);
}

}  // namespace

ClipReader::ClipReader(const std::string& path) : file_(path, std::ios::binary) {
  Header header{};
  if (!file_.read(reinterpret_cast<char*>(&header), sizeof header)) throw std::runtime_error("cannot read " + path);
  if (header.magic != kMagic || !header.width || !header.height || header.width > kLargestSide ||
      header.height > kLargestSide || header.pitch < header.width * 3 || header.pitch > kLargestSide * 3)
    throw std::runtime_error(path + " is not a clip from this model of camera");
  size_ = cv::Size(header.width, header.height);
  pitch_ = header.pitch;
  buffer_.resize(pitch_ * size_.height);
}

bool ClipReader::next(cv::Mat& frame) {
  if (!file_.read(buffer_.data(), buffer_.size())) return false;
  frame = cv::Mat(size_, CV_8UC3, buffer_.data(), pitch_);
  return true;
}

cv::Mat ClipReader::first() {
  cv::Mat frame;
  if (!next(frame)) throw std::runtime_error("the clip has no frames");
  return frame;
}

void write_sample_clip(const std::string& path, cv::Size size, int frames) {
  if (size.empty() || std::max(size.width, size.height) > kLargestSide) throw std::runtime_error("no camera has that size");
  const size_t pitch = cv::alignSize(size.width * 3, kRowAlignment);
  const Header header{kMagic, uint32_t(size.width), uint32_t(size.height), uint32_t(pitch)};
  std::vector<char> rows(pitch * size.height);
  cv::Mat picture(size, CV_8UC3, rows.data(), pitch);
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&header), sizeof header);
  for (int number = 0; number < frames; number++) {
    paint_yard(picture, number);
    file.write(rows.data(), rows.size());
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace camrec
