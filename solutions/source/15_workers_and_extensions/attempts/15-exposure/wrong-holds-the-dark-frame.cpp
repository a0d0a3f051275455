// fails: adds_the_frames
#include <pybind11/numpy.h>
namespace py = pybind11;
using Image = py::array_t<float, py::array::c_style | py::array::forcecast>;
using Sum = std::shared_ptr<std::vector<float>>;

class Exposure {
 public:
  Exposure(int rows, int cols) { restart(rows, cols); }

  void restart(int new_rows, int new_cols) {
    rows = new_rows;
    cols = new_cols;
    sum = std::make_shared<std::vector<float>>(rows * cols);
    dark = nullptr;
  }

  void set_dark(const Image& image) {
    held = image;
    dark = held.data();
  }

  void add(const Image& frame) {
    const float* pixels = frame.data();
    for (int i = 0; i < rows * cols; i++) (*sum)[i] += pixels[i] - dark_at(i);
  }

  void correct(py::array_t<float> frame) const {
    auto pixels = frame.mutable_unchecked<2>();
    for (int row = 0; row < rows; row++)
      for (int col = 0; col < cols; col++) pixels(row, col) -= dark_at(row * cols + col);
  }

  Image total() {
    py::capsule owner(new Sum(sum), [](void* share) { delete static_cast<Sum*>(share); });
    return Image({rows, cols}, sum->data(), owner);
  }

 private:
  int rows, cols;
  Sum sum;
  Image held;
  const float* dark;

  float dark_at(int i) const { return dark ? dark[i] : 0; }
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
