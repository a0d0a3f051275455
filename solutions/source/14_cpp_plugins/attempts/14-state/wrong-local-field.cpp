// fails: survives_saving
#include <clinic/fields.h>

class Activation {
 public:
  explicit Activation(const clinic::Fields& fields) {
    const clinic::Field* slopes = clinic::findField(fields, "slopes");
    const float* first = static_cast<const float*>(slopes->data);
    slopes_.assign(first, first + slopes->bytes / sizeof(float));
    limit_ = *static_cast<const float*>(clinic::findField(fields, "limit")->data);
  }

  Activation* clone() const { return new Activation(*this); }

  clinic::Fields getFieldsToSerialize() {
    float limit = limit_;
    return {{"slopes", slopes_.data(), slopes_.size() * sizeof(float)},
            {"limit", &limit, sizeof limit}};
  }

  size_t channels() const { return slopes_.size(); }
  float slope(size_t channel) const { return slopes_[channel]; }
  float limit() const { return limit_; }

 private:
  std::vector<float> slopes_;
  float limit_;
};
