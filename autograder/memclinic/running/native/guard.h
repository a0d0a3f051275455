/* The guard: an allocator that makes dangling reads and over-reads fault every time.
 *
 * AddressSanitizer sees only code that was compiled with it, and libtorch, OpenCV and the CUDA
 * driver were not. Page protection applies to all of them. Each guarded block ends where an
 * unreadable gap begins; freeing makes its pages unreadable; its address is not used again for a long
 * time. guard/ holds the code. command/ holds what `memclinic run` preloads beside it.
 */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "findings.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { GUARD_JSON = 2048 };
enum guard_kind { GUARD_HEAP, GUARD_STACK, GUARD_DEVICE };

/* Where something happened: a stack and, in a lesson, the line of Python and the step that the
 * check had reached. */
struct guard_site {
  uint32_t stack;
  int32_t line, step;
};

struct guard_block {
  char *pages;   /* the block's first page in the arena */
  char *address; /* first byte; for stack and device memory, the real one outside the arena */
  size_t size;
  char *lent; /* the bytes that the latest from_blob tensor claimed */
  size_t lent_size;
  uint8_t kind, freed, is_buffer;
  uint32_t freed_at; /* how many blocks had been freed before it */
  struct guard_site allocated, released, borrowed;
};

/* Set by the Python tracer. After a function returns, its locals die on guard_freeing_line. */
extern int32_t guard_line, guard_freeing_line, guard_step;

/* The innermost running function of the program: its frame, and where the return address of its
 * current call lies. Hand-written assembly and JIT code in libraries stop the unwinder; these do not. */
extern __thread void **guard_frame, **guard_return_slot;

/* Open a lesson's channel, catch fatal signals and, unless CLINIC_GUARD is 0, begin guarding. Under
 * `memclinic run`, all that was done when the process began. */
void guard_start(int native);
int guard_is_on(void);
/* From now on, guard only what the program allocates itself, and leave the libraries at full speed. */
void guard_only_own_blocks(void);
/* How many blocks deserved pages of their own and could not have them. */
size_t guard_missed(void);

/* `caller` decides how scarce mappings are shared out. Null when memory is exhausted. */
void *guard_allocate(size_t size, void *caller);
/* While set, this thread's aligned blocks give up alignment in order to end exactly at the gap. */
void guard_tighten(int on);

/* Record memory that the guard did not allocate. Its `pages` are an address that always faults. */
struct guard_block *guard_adopt(enum guard_kind kind, void *address, size_t size);
/* Let the record of an adopted block be dropped in time. Its pointer must not be kept. */
void guard_disown(struct guard_block *block);
struct guard_block *guard_find(const void *address);
/* Bytes in live buffers of at least `least` bytes, and how many such were ever allocated. The
 * libraries' own tables and caches are not buffers. */
size_t guard_live_bytes(size_t least);
size_t guard_allocations(size_t least);
/* The most that guard_live_bytes(least) has been since the previous call with the same `least`. */
size_t guard_peak_bytes(size_t least);
/* What this thread allocates between the two calls is guarded, but is no buffer. Pairs may nest. */
void guard_pause_counting(void);
void guard_resume_counting(void);

void guard_mark(struct guard_site *site, int32_t line);
int guard_in_executable(const void *address);
int guard_readable(const void *address);
/* JSON for the block at `address`, or "null". `out` holds GUARD_JSON bytes. */
void guard_describe(const void *address, char *out);
/* Send one whole event. */
void guard_send(const void *bytes, size_t count);
/* Let the programs that this one starts from now on seal their events as it does. */
void guard_pass_on_key(void);
/* Report a misuse of the memory at `address` and end the process. */
void guard_stop(const char *what, const void *address) __attribute__((noreturn));

#ifdef __cplusplus
}
#endif
