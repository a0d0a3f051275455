// Replays a doorbell camera's log, and counts the frames in which something moved.
#include <fstream>
#include <iostream>

#include "camera.h"
#include "detector.h"

int main(int argc, char** argv) {
  std::ifstream log(argc == 2 ? argv[1] : "");
  if (!log) {
    std::cerr << "usage: doorbell LOG\n";
    return 2;
  }
  cv::ipp::setUseIPP(false);  // debuggers cannot find the callers of Intel's hand-written loops
  Camera camera;
  Detector detector;
  cv::Size size;
  cv::Rect zone;
  int brightness = 0, frames = 0, alarms = 0;
  for (std::string event; log >> event;) {
    if (event == "size" && log >> size.width >> size.height) {
      camera.set_size(size);
    } else if (event == "zone" && log >> zone.x >> zone.y >> zone.width >> zone.height) {
      detector.set_zone(zone, size);
    } else if (event == "frame" && log >> brightness && !size.empty()) {
      frames++;
      if (detector.moved(camera.grab(brightness), brightness)) alarms++;
    } else {
      std::cerr << "cannot replay the event: " << event << "\n";
      return 2;
    }
  }
  std::cout << frames << " frames, " << alarms << " with motion\n";
}
