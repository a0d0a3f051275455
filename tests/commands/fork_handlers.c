/* With -DLIBRARY, a library whose fork handlers allocate, as libomp's do. Without, a program that forks. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef LIBRARY
static int calls;
static void allocate(void) {
  free(malloc(5000));
  munmap(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 4096);
  calls++;
}
__attribute__((constructor)) static void start(void) { pthread_atfork(allocate, allocate, allocate); }
int handlers_called(void) { return calls; }
#else
int handlers_called(void);
int main(void) {
  int status;
  if (!fork()) return handlers_called();
  wait(&status);
  printf("%d %d", handlers_called(), WEXITSTATUS(status));
}
#endif
