// Empty on purpose: see ../../light.h.
