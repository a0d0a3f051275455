// Turns off AddressSanitizer's list of leaks at exit. Libraries under OpenCV keep a few bytes for good,
// and the list would show those. To see it, run the program with ASAN_OPTIONS=detect_leaks=1.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }
