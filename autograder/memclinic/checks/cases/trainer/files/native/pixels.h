#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

// Three channels of somebody else's memory. The steps count elements.
template <class T>
struct ImageView {
  T* data;
  int height, width;
  ptrdiff_t row_step, column_step, channel_step;

  T& at(int y, int x, int c) const { return data[y * row_step + x * column_step + c * channel_step]; }
};

// Packed rows of half the width and half the height. An odd last row or column is left out.
std::vector<uint8_t> shrink_half(const ImageView<const uint8_t>& source);

// Replaces a square with its mean colour.
void smudge_square(const ImageView<float>& image, int top, int left, int side);
