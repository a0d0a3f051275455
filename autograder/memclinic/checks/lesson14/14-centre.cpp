#include <trials/layers.h>

int main() { return trial::runLayer(clinic::makeLayer<Centre>, "gain"); }
