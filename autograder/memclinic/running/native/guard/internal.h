/* What the guard's own files share, with each other and with command/. */
#pragma once
#include <signal.h>

#include "../guard.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The default model may call malloc on a thread's first access. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }
static inline uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15u;
  return hash ^ hash >> 32;
}

/* malloc.c */
void guard_start_allocator(void);

/* arena.c */
extern char *guard_arena, *guard_arena_end;
extern size_t guard_page;
static inline int guard_in_arena(const void *p) {
  return (const char *)p >= guard_arena && (const char *)p < guard_arena_end;
}
int guard_open_arena(void);
int guard_has_regions(void);
/* A block whose last page is followed by a gap. `busy_stack` is 0 unless the allocating stack is a
 * frequent one. `dirty` is set if the pages may not be zero. */
struct guard_block *guard_take(size_t size, enum guard_kind kind, uint32_t busy_stack, int wants_zeros, int *dirty);
/* Returns 0 if another thread has freed the block already. */
int guard_give_back(struct guard_block *block);
size_t guard_sum_blocks(size_t (*measure)(const struct guard_block *, size_t), size_t argument);
struct guard_block *guard_block_in_arena(const void *address);

/* modules.c */
/* The runtime is the C++ standard library, and the guard itself. The operators are libtorch's and
 * its helpers', which get the memory for tensors from libc10. */
enum guard_origin { FROM_LOADER, FROM_RUNTIME, FROM_OPERATORS, FROM_COMPILERS, FROM_LIBRARY, FROM_PACKAGE, FROM_USER };
extern uintptr_t guard_load_base;
extern int guard_saw_users_code;
void guard_find_executable(void);
enum guard_origin guard_origin(const void *code);
/* The file that holds `code`, or null, and the address at which it was loaded. */
const char *guard_module(const void *code, uintptr_t *base);
/* The loader's lock is not reset in a forked child, so no fork may happen between these two. */
void guard_enter_loader(void), guard_leave_loader(void);

/* unwind.c */
struct guard_call {
  uintptr_t address; /* that the call returns to */
  const void *slot;  /* where on the stack that address lies */
  int notable;       /* whether it is outside the well-known libraries */
};
size_t guard_unwind(struct guard_call *calls, size_t most);

/* python.c */
#define GUARD_PYTHON_FRAME ((uintptr_t)1 << 63) /* the other bits are the number of its JSON text */
size_t guard_python_calls(struct guard_call *calls, size_t most);

/* stacks.c */
uint32_t guard_recall(uint64_t hash);
uint32_t guard_store(uint64_t hash, const void *bytes, size_t count);
const void *guard_stored(uint32_t number);
uint32_t guard_store_stack(const struct guard_call *calls, size_t count);
size_t guard_frames(uint32_t stack, const uintptr_t **frames);
/* Adds one to the count that is kept beside what was stored, and returns the count before. */
uint32_t guard_count(uint32_t number);
/* Whether the innermost frame outside the runtime is the user's, as when they make a std::string. */
int guard_asked_by_user(uint32_t stack);
/* Learns whether the blocks that a stack allocates never leave the library call that makes them. */
void guard_note_lifetime(uint32_t allocated, uint32_t freed);
int guard_makes_temporaries(uint32_t stack);

/* channel.c */
struct guard_text { char *next, *end; };
void guard_append(struct guard_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void guard_append_character(struct guard_text *text, uint32_t character);
void guard_append_string(struct guard_text *text, const char *string);
void guard_open_channel(const char *path);
void guard_join_command(const char *path);

/* findings.c */
struct guard_mapping {
  char *address;
  size_t size;
  uint32_t mapped, borrowed, unmapped; /* stacks */
  uint32_t file;                       /* the number of its stored name */
  int gone;
};
struct guard_fault {
  const char *what, *access;
  const void *address;
  int signal;
  void *instruction;
  uint32_t stack;
  uint32_t caller; /* if `stack` is a library's worker thread, the main thread's stack */
  const struct guard_mapping *mapping;
  const char *region; /* the line of /proc/self/maps that holds the address */
  const char *exception, *message;
  int on_device;
};
void guard_send_fault(const struct guard_fault *fault);

/* lessons.c */
struct guard_fault guard_read_signal(int number, const siginfo_t *info, const void *context);
int guard_on_device(const void *address);

#ifdef __cplusplus
}
#endif
