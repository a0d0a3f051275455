#include "pixels.h"

#include <stdexcept>

// The sensor exposes even and odd rows differently. This is the even rows' share, out of 256.
constexpr int kEvenShare = 140;

std::vector<uint8_t> shrink_half(const ImageView<const uint8_t>& source) {
  const int height = source.height / 2, width = source.width / 2;
  const ptrdiff_t right = source.column_step;
  const ptrdiff_t down = source.row_step;
  std::vector<uint8_t> result(size_t{3} * height * width);
  uint8_t* out = result.data();
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      for (int c = 0; c < 3; c++) {
        const uint8_t* in = source.data + 2 * (y * down + x * right) + c * source.channel_step;
        const int even = in[0] + in[right], odd = in[down] + in[down + right];
        *out++ = (even * kEvenShare + odd * (256 - kEvenShare)) / 512;
      }
    }
  }
  return result;
}

void smudge_square(const ImageView<float>& image, int top, int left, int side) {
  if (top < 0 || left < 0 || top + side > image.height || left + side > image.width)
    throw std::invalid_argument("the square does not lie inside the image");
  for (int c = 0; c < 3; c++) {
    double sum = 0;
    for (int y = top; y < top + side; y++)
      for (int x = left; x < left + side; x++) sum += image.at(y, x, c);
    for (int y = top; y < top + side; y++)
      for (int x = left; x < left + side; x++) image.at(y, x, c) = sum / (side * side);
  }
}
