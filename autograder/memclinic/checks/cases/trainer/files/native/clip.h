#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

// One recorded drive. README.md describes the file.
class ClipReader {
 public:
  ClipReader(const std::string& path, int black_level);

  // Rows of red, green and blue bytes, which stay valid until the next call.
  const uint8_t* decode(size_t index);

  const std::vector<float>& angles() const { return angles_; }
  int height() const { return height_; }
  int width() const { return width_; }

 private:
  void read_at(size_t offset, void* target, size_t bytes) const;

  std::string path_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  int black_level_, height_ = 0, width_ = 0;
  std::vector<float> angles_;
  std::vector<uint8_t> pixels_;
};
