/* A library that allocates as much as a compiler does, and a program that calls it and has a bug. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LIBRARY
/* The C library rounds a size up, and the guard does not. */
const char *last_of(int count) {
  size_t usable = 0;
  while (count--) {
    void *block = malloc(1025);
    usable = malloc_usable_size(block);
    free(block);
  }
  return usable == 1025 ? "guarded" : "unguarded";
}
#else
const char *last_of(int count);

int main(void) {
  puts(last_of(10));
  puts(last_of(20000));
  fflush(stdout);
  volatile char *own = malloc(64);
  free((void *)own);
  return own[0];
}
#endif
