#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "clip.h"
#include "pixels.h"

namespace py = pybind11;

namespace {

constexpr int kBlackLevel = 16;

using Bytes = py::array_t<uint8_t>;
using Floats = py::array_t<float>;

// `y`, `x` and `c` say which axes of the array hold the rows, the columns and the channels.
template <class T>
ImageView<T> view_of(T* data, const py::array& array, int y, int x, int c) {
  if (array.ndim() != 3 || array.shape(c) != 3) throw py::value_error("expected three channels");
  const auto step = [&](int axis) { return array.strides(axis) / array.itemsize(); };
  return {data, int(array.shape(y)), int(array.shape(x)), step(y), step(x), step(c)};
}

Bytes frame(py::object self, size_t index) {
  auto& clip = self.cast<ClipReader&>();
  return Bytes({clip.height(), clip.width(), 3}, clip.decode(index), self);
}

Floats angles(py::object self) {
  const auto& values = self.cast<const ClipReader&>().angles();
  return Floats(values.size(), values.data(), self);
}

Bytes shrink(const Bytes& pixels) {
  const auto source = view_of(pixels.data(), pixels, 0, 1, 2);
  auto* result = new std::vector<uint8_t>(shrink_half(source));
  py::capsule owner(result, [](void* p) { delete static_cast<std::vector<uint8_t>*>(p); });
  return Bytes({source.height / 2, source.width / 2, 3}, result->data(), owner);
}

void smudge(Floats image, int top, int left, int side) {
  smudge_square(view_of(image.mutable_data(), image, 1, 2, 0), top, left, side);
}

}  // namespace

PYBIND11_MODULE(clipcodec, m) {
  py::class_<ClipReader>(m, "ClipReader")
      .def(py::init<const std::string&, int>(), py::arg("path"), py::arg("black_level") = kBlackLevel)
      .def("__len__", [](const ClipReader& clip) { return clip.angles().size(); })
      .def("frame", &frame, "A frame as height x width x RGB bytes.")
      .def("angles", &angles, "The steering wheel's angle for each frame, in degrees.");
  m.def("shrink", &shrink, "Height x width x 3 bytes at half the size.");
  m.def("smudge", &smudge, "Smudges a square of 3 x height x width floats, in place.");
}
