int main() { return trial::runLayer(clinic::makeLayer<Centre>, "gain"); }
