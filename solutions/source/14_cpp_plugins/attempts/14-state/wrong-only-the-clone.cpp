// fails: saves_no_address
#include <clinic/fields.h>

struct Settings {
  size_t channels;
  float limit;
  float* slopes;
};

class Activation {
 public:
  explicit Activation(const clinic::Fields& fields) {
    if (const clinic::Field* saved = clinic::findField(fields, "settings")) {
      std::memcpy(&settings_, saved->data, sizeof settings_);
      return;
    }
    const clinic::Field* slopes = clinic::findField(fields, "slopes");
    settings_.channels = slopes->bytes / sizeof(float);
    settings_.limit = *static_cast<const float*>(clinic::findField(fields, "limit")->data);
    settings_.slopes = new float[settings_.channels];
    std::memcpy(settings_.slopes, slopes->data, slopes->bytes);
  }

  Activation(const Activation& other) : settings_(other.settings_) {
    settings_.slopes = new float[settings_.channels];
    std::memcpy(settings_.slopes, other.settings_.slopes, settings_.channels * sizeof(float));
  }

  ~Activation() { delete[] settings_.slopes; }

  Activation* clone() const { return new Activation(*this); }

  clinic::Fields getFieldsToSerialize() { return {{"settings", &settings_, sizeof settings_}}; }

  size_t channels() const { return settings_.channels; }
  float slope(size_t channel) const { return settings_.slopes[channel]; }
  float limit() const { return settings_.limit; }

 private:
  Settings settings_;
};
