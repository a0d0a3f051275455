// fails: names_the_hottest
#include <opencv2/core.hpp>
#include <vector>

class Heatmap {
 public:
  explicit Heatmap(cv::Size size)
      : inner_(kMargin, kMargin, size.width - 2 * kMargin, size.height - 2 * kMargin),
        changed_(cv::Mat::zeros(size, CV_8UC1)),
        difference_(size, CV_8UC1),
        heat_(cv::Mat::zeros(size, CV_32FC1)) {}

  int add_zone(cv::Rect area) {
    int id = zones_.size();
    zones_.push_back({id, heat_(area)});
    return id;
  }

  void feed(const cv::Mat& frame) {
    std::swap(previous_, current_);
    frame.copyTo(current_);
    frames_++;
    if (frames_ > 1) warm();
    if (frames_ % kFadeEvery == 0) heat_ *= 0.5;
    rank();
  }

  double heat(int zone) const { return cv::sum(zones_.at(zone).heat)[0]; }

  int hottest() const { return hottest_; }

 private:
  static constexpr int kMargin = 2, kLimit = 20, kFadeEvery = 4;

  struct Zone {
    int id;
    cv::Mat heat;
  };

  static cv::Mat scaled(const cv::Mat& image, double factor) {
    cv::Mat result;
    image.convertTo(result, image.type(), factor);
    return result;
  }

  void warm() {
    cv::absdiff(current_, previous_, difference_);
    cv::compare(difference_(inner_), kLimit, changed_(inner_), cv::CMP_GT);
    cv::add(heat_, 1, heat_, changed_);
  }

  void rank() {
    double most = 0;
    for (const Zone& zone : zones_) {
      double sum = heat(zone.id);
      if (sum > most) {
        most = sum;
        hottest_ = zone.id;
      }
    }
  }

  cv::Rect inner_;
  cv::Mat previous_, current_, changed_, difference_, heat_;
  std::vector<Zone> zones_;
  int hottest_ = -1;
  int frames_ = 0;
};
