#include <pybind11/numpy.h>
namespace py = pybind11;
using Image = py::array_t<float, py::array::c_style | py::array::forcecast>;

class Exposure {
 public:
  Exposure(int rows, int cols) { restart(rows, cols); }

  void restart(int new_rows, int new_cols) {
    rows = new_rows;
    cols = new_cols;
    sum = Image({rows, cols});
    std::fill_n(sum.mutable_data(), rows * cols, 0);
    dark.assign(rows * cols, 0);
  }

  void set_dark(const Image& image) { dark.assign(image.data(), image.data() + image.size()); }

  void add(const Image& frame) {
    const float* pixels = frame.data();
    for (int i = 0; i < rows * cols; i++) sum.mutable_data()[i] += pixels[i] - dark[i];
  }

  void correct(py::array_t<float> frame) const {
    auto pixels = frame.mutable_unchecked<2>();
    for (int row = 0; row < rows; row++)
      for (int col = 0; col < cols; col++) pixels(row, col) -= dark[row * cols + col];
  }

  Image total() { return sum; }

 private:
  int rows, cols;
  Image sum;
  std::vector<float> dark;
};

PYBIND11_MODULE(exposure, m) {
  py::class_<Exposure>(m, "Exposure")
      .def(py::init<int, int>())
      .def("restart", &Exposure::restart)
      .def("set_dark", &Exposure::set_dark)
      .def("add", &Exposure::add)
      .def("correct", &Exposure::correct, py::arg("frame").noconvert())
      .def("total", &Exposure::total);
}
