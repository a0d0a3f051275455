// fails: survives_saving|out-of-bounds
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
    return {{"slopes", slopes_.data(), slopes_.size()},
            {"limit", &limit_, sizeof limit_}};
  }

  size_t channels() const { return slopes_.size(); }
  float slope(size_t channel) const { return slopes_[channel]; }
  float limit() const { return limit_; }

 private:
  std::vector<float> slopes_;
  float limit_;
};
