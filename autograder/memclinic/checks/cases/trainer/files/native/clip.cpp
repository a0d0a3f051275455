#include "clip.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace {
struct Header {
  char magic[4];
  uint32_t frames, height, width;
};
}  // namespace

ClipReader::ClipReader(const std::string& path, int black_level)
    : path_(path), file_(std::fopen(path.c_str(), "rb"), std::fclose), black_level_(black_level) {
  if (!file_) throw std::invalid_argument("cannot open " + path);
  Header header;
  read_at(0, &header, sizeof header);
  if (std::memcmp(header.magic, "R101", 4) != 0) throw std::invalid_argument(path + " is not a clip");
  height_ = header.height;
  width_ = header.width;
  angles_.resize(header.frames);
  read_at(sizeof header, angles_.data(), angles_.size() * sizeof(float));
  pixels_.resize(size_t{3} * height_ * width_);
}

const uint8_t* ClipReader::decode(size_t index) {
  if (index >= angles_.size()) throw std::out_of_range("no such frame in " + path_);
  const size_t first = sizeof(Header) + angles_.size() * sizeof(float);
  read_at(first + index * pixels_.size(), pixels_.data(), pixels_.size());
  uint8_t* const end = pixels_.data() + pixels_.size();
  for (uint8_t* pixel = pixels_.data(); pixel < end; pixel += 3) {
    std::swap(pixel[0], pixel[2]);
    for (int c = 0; c < 3; c++) pixel[c] = pixel[c] > black_level_ ? pixel[c] - black_level_ : 0;
  }
  return pixels_.data();
}

void ClipReader::read_at(size_t offset, void* target, size_t bytes) const {
  if (pread(fileno(file_.get()), target, bytes, offset) != static_cast<ssize_t>(bytes))
    throw std::invalid_argument(path_ + " is cut short");
}
