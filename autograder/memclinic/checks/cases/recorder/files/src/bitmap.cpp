#include "bitmap.h"

#include <cstring>
#include <filesystem>
#include <fstream>

namespace camrec {

void save_bitmap(const cv::Mat& picture, const std::string& path) {
  CV_Assert(picture.type() == CV_8UC3);
  std::vector<char> row(cv::alignSize(picture.cols * 3, 4));
  const int32_t start = 54, length = start + row.size() * picture.rows;
  const int32_t header[13] = {length, 0, start, 40, picture.cols, picture.rows, 24 << 16 | 1};

  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  std::ofstream file(path, std::ios::binary);
  file.write("BM", 2).write(reinterpret_cast<const char*>(header), sizeof header);
  for (int y = picture.rows - 1; y >= 0; y--) {  // BMP has the bottom row first
    std::memcpy(row.data(), picture.ptr(y), picture.cols * 3);
    file.write(row.data(), row.size());
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace camrec
