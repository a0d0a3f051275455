/* Follows shared memory and mapped files. An unmapped range is kept unreadable for a time, because
 * the kernel would give its addresses to the next mapping, and a dangling pointer would then work. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "command.h"

enum { MOST_LIVE = 8192, MOST_GONE = 1024 };
static const size_t MOST_GONE_BYTES = (size_t)1 << 40;

static struct guard_mapping live[MOST_LIVE], gone[MOST_GONE]; /* `gone` is a ring, with gaps of size 0 */
static size_t live_count, next_gone, gone_bytes;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static PER_THREAD int forking; /* as in guard/arena.c */

static void acquire(void) { if (!forking) pthread_mutex_lock(&lock); }
static void release(void) { if (!forking) pthread_mutex_unlock(&lock); }
static void before_fork(void) { acquire(), forking = 1; }
static void after_fork(void) { forking = 0, release(); }
__attribute__((constructor)) static void survive_forks(void) { pthread_atfork(before_fork, after_fork, after_fork); }

static size_t span(size_t size) { return round_up(size, guard_page); }
static int overlaps(const struct guard_mapping *m, const char *start, size_t size) {
  return m->size && start < m->address + span(m->size) && m->address < start + size;
}

struct guard_mapping *guard_find_mapping(const void *address) {
  for (size_t i = 0; i < live_count; i++)
    if (overlaps(&live[i], address, 1)) return &live[i];
  for (size_t i = 0; gone_bytes && i < MOST_GONE; i++)
    if (overlaps(&gone[i], address, 1)) return &gone[i];
  return NULL;
}

static void let_go(struct guard_mapping *m) {
  if (m->size) syscall(SYS_munmap, m->address, m->size);
  gone_bytes -= m->size;
  m->size = 0;
}

/* The program has a use for these addresses, so what we knew of them no longer holds. */
static void forget(const char *start, size_t size) {
  for (size_t i = live_count; i--;)
    if (overlaps(&live[i], start, size)) live[i] = live[--live_count];
  for (size_t i = 0; gone_bytes && i < MOST_GONE; i++)
    if (overlaps(&gone[i], start, size)) let_go(&gone[i]);
}

static void hold(struct guard_mapping m, uint32_t stack) {
  m.gone = 1;
  m.unmapped = stack;
  struct guard_mapping *place = &gone[next_gone++ % MOST_GONE];
  let_go(place);
  for (size_t i = next_gone; gone_bytes && gone_bytes + m.size > MOST_GONE_BYTES; i++) let_go(&gone[i % MOST_GONE]);
  *place = m;
  gone_bytes += m.size;
}

static long reserve(void *start, size_t size, long how) {
  return syscall(SYS_mmap, start, size, (long)PROT_NONE, how | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1L, 0L);
}

/* Allocators and drivers manage their own addresses, and are left to it. */
static int is_followed(int flags, int file, const void *caller) {
  struct stat status;
  if (flags & (MAP_FIXED | MAP_HUGETLB)) return 0;
  if (flags & MAP_ANONYMOUS) return flags & MAP_SHARED || guard_origin(caller) == FROM_USER;
  return fstat(file, &status) == 0 && S_ISREG(status.st_mode);
}

static uint32_t store_name(int file) {
  char link[40], name[256] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, name, sizeof name - 1) < 0) return 0;
  /* PyTorch names every batch's memory afresh, and the store never shrinks. */
  if (!strncmp(name, "/dev/shm/torch_", 15)) strcpy(name, "/dev/shm/torch_*");
  uint64_t hash = 5;
  for (const char *c = name; *c; c++) hash = mix(hash, *c);
  return guard_store(hash, name, strlen(name) + 1);
}

static void *map(void *wish, size_t size, int protection, int flags, int file, off_t offset, const void *caller) {
  if (wish && guard_is_on()) {
    acquire();
    forget(wish, size);
    release();
  }
  void *start = (void *)syscall(SYS_mmap, wish, size, (long)protection, (long)flags, (long)file, offset);
  if (start == MAP_FAILED || !guard_is_on() || !is_followed(flags, file, caller)) return start;
  struct guard_mapping made = {start, size, guard_stack(), .file = flags & MAP_ANONYMOUS ? 0 : store_name(file)};
  acquire();
  forget(start, size);
  if (live_count < MOST_LIVE) live[live_count++] = made;
  release();
  return start;
}

void *mmap(void *wish, size_t size, int protection, int flags, int file, off_t offset) {
  return map(wish, size, protection, flags, file, offset, __builtin_return_address(0));
}

void *mmap64(void *wish, size_t size, int protection, int flags, int file, off64_t offset) {
  return map(wish, size, protection, flags, file, offset, __builtin_return_address(0));
}

/* Removes the records of a range. Returns the one that covered exactly that range, or an empty one. */
static struct guard_mapping remove_range(void *start, size_t size) {
  struct guard_mapping whole = {0};
  if (!guard_is_on() || !guard_find_mapping(start)) return whole; /* without the lock, as a report unmaps too */
  acquire();
  struct guard_mapping *m = guard_find_mapping(start);
  if (m && !m->gone && m->address == start && span(m->size) == span(size)) whole = *m;
  forget(start, size);
  release();
  return whole;
}

static void record_unmapping(struct guard_mapping m) {
  uint32_t stack = guard_stack();
  acquire();
  hold(m, stack);
  release();
}

int munmap(void *start, size_t size) {
  struct guard_mapping m = remove_range(start, size);
  if (!m.size || reserve(start, size, MAP_FIXED) == -1) return syscall(SYS_munmap, start, size);
  record_unmapping(m);
  return 0;
}

void *mremap(void *old, size_t old_size, size_t size, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  void *wish = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
  va_end(rest);
  if (wish) remove_range(wish, size);
  struct guard_mapping before = remove_range(old, old_size), after = before;
  void *start = (void *)syscall(SYS_mremap, old, old_size, size, (long)flags, wish);
  if (!before.size) return start;
  int saved = errno;
  if (start != MAP_FAILED) after.address = start, after.size = size;
  acquire();
  if (live_count < MOST_LIVE) live[live_count++] = after;
  release();
  if (after.address != old) { /* another thread may have been given the old addresses already */
    long got = reserve(old, old_size, 0);
    if (got == (long)old) record_unmapping(before);
    else if (got != -1) syscall(SYS_munmap, got, old_size);
  }
  errno = saved;
  return start;
}
