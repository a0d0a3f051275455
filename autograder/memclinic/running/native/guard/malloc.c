/* Decides which blocks are guarded. Plain C, so that preloading it pulls no libstdc++ into Python. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

extern void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
extern void *__libc_realloc(void *, size_t), *__libc_memalign(size_t, size_t);
extern void __libc_free(void *);

/* A guarded block costs a page and some microseconds, so they are rationed. Buffers (tensors, Mats,
 * arrays, anything of a kilobyte or more) come first, then the program's own small objects, then those
 * of the C++ libraries. Without guard regions, a live block also takes two of the process's mappings. */
enum rank { UNGUARDED, LIBRARY_OBJECT, OWN_OBJECT, BUFFER };
static const size_t LIVE_IN_MAPPINGS[] = {0, 6000, 18000, 28000}, LIVE_IN_REGIONS[] = {0, 50000, 500000, SIZE_MAX};
static const size_t EVER_IN_A_LESSON[] = {0, 30000, 200000, 600000};
enum { FIRST_LIBRARY_OBJECTS = 10000, THEN_FROM_EACH_STACK = 4, FIRST_OF_COMPILERS = 20000, BUSY = 200 };
enum { BUFFER_SIZE = 1024, DESCRIPTOR_SIZE = 16384, SCALAR_SIZE = 8, LARGE_OBJECT_SIZE = 128, POISON_BYTE = 0xFF, MOST_POISON = 16 << 20 };
enum filling { ANYTHING, POISON, ZEROS };

struct device_block {
  struct guard_block *block;
  struct device_block *older;
};

static size_t live, ever, library_objects, missed;
static size_t peak, peak_least = SIZE_MAX; /* following the peak is slow, so it is off until asked for */
static struct device_block *device_blocks;
static int on, only_own;
static PER_THREAD int tight;
static PER_THREAD int uncounted;

static size_t add(size_t *counter, long change) { return __atomic_fetch_add(counter, change, __ATOMIC_RELAXED); }

static size_t (*libc_usable_size)(void *);
static void find_libc_usable_size(void) { libc_usable_size = (size_t(*)(void *))dlsym(RTLD_NEXT, "malloc_usable_size"); }

void guard_start_allocator(void) {
  find_libc_usable_size(); /* not later, in realloc: dlerror calls that, and dlsym would free its state */
  const char *wanted = getenv("CLINIC_GUARD");
  if (wanted && *wanted == '0') return;
  if (!(on = guard_open_arena())) guard_note("Memory was not guarded in a process whose address space is limited.");
}

int guard_is_on(void) { return on; }
void guard_only_own_blocks(void) { only_own = 1; }
size_t guard_missed(void) { return missed; }
void guard_tighten(int value) { tight = value; }
void guard_pause_counting(void) { uncounted++; }
void guard_resume_counting(void) { uncounted--; }

static void miss(enum rank rank) {
  if (rank < OWN_OBJECT || add(&missed, 1)) return;
  guard_note(guard_has_regions() ? "Some blocks were not guarded, as too many were in use at once."
                                 : "Some blocks were not guarded, as too many were in use at once. The limit is "
                                   "about 28,000 without the guard regions of Linux 6.13 and later.");
}

static int within_ration(enum rank rank) {
  if (!guard_in_command() && ever >= EVER_IN_A_LESSON[rank]) return 0;
  return live < (guard_has_regions() ? LIVE_IN_REGIONS : LIVE_IN_MAPPINGS)[rank];
}

/* A loop soon spends the libraries' ration. Code that has not run before still gets its turn. */
static int library_object_is_due(uint32_t stack, uint32_t from_this_stack) {
  if (guard_asked_by_user(stack)) return 1;
  if (from_this_stack >= THEN_FROM_EACH_STACK && library_objects >= FIRST_LIBRARY_OBJECTS) return 0;
  add(&library_objects, 1);
  return 1;
}

/* libtorch wraps each number that it is given in a tensor, which the caller never sees. In a loop
 * over small tensors those are half of all the buffers. */
static int may_be_scalar(size_t size) { return size <= SCALAR_SIZE && guard_in_command(); }

static struct guard_block *reserve(size_t size, enum guard_kind kind, enum rank rank, int wants_zeros, int *dirty) {
  struct guard_block *block = NULL;
  struct guard_site site;
  int saved = errno;
  if (within_ration(rank)) {
    guard_mark(&site, guard_line);
    uint32_t before = guard_count(site.stack);
    if (rank == LIBRARY_OBJECT && guard_in_command() && !library_object_is_due(site.stack, before)) return NULL;
    if (rank == BUFFER && may_be_scalar(size) && guard_makes_temporaries(site.stack)) return NULL;
    block = guard_take(size, kind, before >= BUSY ? site.stack : 0, wants_zeros, dirty);
  }
  if (block) {
    block->allocated = site;
    guard_freeing_line = guard_line;
    add(&ever, 1);
  } else {
    miss(rank);
  }
  errno = saved;
  return block;
}

/* Null means that the caller should fall back on the C library. */
static void *guarded(size_t size, size_t alignment, enum rank rank, int is_buffer, enum filling filling) {
  if (!on || rank == UNGUARDED || size == 0 || size >> 40 || alignment > guard_page) return NULL;
  int dirty;
  struct guard_block *block = reserve(size, GUARD_HEAP, rank, filling == ZEROS, &dirty);
  if (!block) return NULL;
  add(&live, 1);
  size_t padded = round_up(size, alignment);
  block->address = block->pages + round_up(size, guard_page) - padded;
  block->is_buffer = is_buffer && !uncounted;
  size_t in_use = is_buffer && size >= peak_least ? guard_live_bytes(peak_least) : 0;
  if (in_use > peak) peak = in_use;
  /* Fresh pages are zero, which would hide a read of memory that nobody wrote. */
  if (filling == POISON && size <= MOST_POISON) memset(block->address, POISON_BYTE, size);
  if (filling == ZEROS && dirty) memset(block->address, 0, size);
  memset(block->address + size, POISON_BYTE, padded - size);
  return block->address;
}

/* For a library's buffers. A real program would spend much of its time filling its tensors. */
static enum filling scratch(void) { return guard_in_command() ? ANYTHING : POISON; }

struct guard_block *guard_adopt(enum guard_kind kind, void *address, size_t size) {
  int dirty;
  struct guard_block *block = on && !(size >> 40) ? reserve(size ? size : 1, kind, BUFFER, 0, &dirty) : NULL;
  if (!block) return NULL;
  block->address = address;
  struct device_block *entry = kind == GUARD_DEVICE ? __libc_malloc(sizeof *entry) : NULL;
  if (entry) {
    *entry = (struct device_block){block, device_blocks};
    while (!__atomic_compare_exchange_n(&device_blocks, &entry->older, entry, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {}
  }
  return block;
}

void guard_disown(struct guard_block *block) {
  if (block->kind == GUARD_STACK && guard_in_command()) guard_give_back(block);
}

struct guard_block *guard_find(const void *address) {
  const char *p = address;
  if (guard_in_arena(p)) return guard_block_in_arena(p);
  for (struct device_block *d = __atomic_load_n(&device_blocks, __ATOMIC_ACQUIRE); d; d = d->older)
    if (p >= d->block->address && p < d->block->address + d->block->size) return d->block;
  return NULL;
}

static size_t count_if_buffer(const struct guard_block *b, size_t least) { return b->is_buffer && b->size >= least; }
static size_t size_if_live(const struct guard_block *b, size_t least) {
  return count_if_buffer(b, least) && !b->freed ? b->size : 0;
}
size_t guard_live_bytes(size_t least) { return guard_sum_blocks(size_if_live, least); }
size_t guard_allocations(size_t least) { return guard_sum_blocks(count_if_buffer, least); }

size_t guard_peak_bytes(size_t least) {
  size_t most = peak;
  peak = guard_live_bytes(peak_least = least);
  return most;
}

static struct guard_block *block_to_free(void *p) {
  struct guard_block *block = guard_find(p);
  if (!block || block->address != p) guard_stop("invalid-free", p);
  if (block->freed) guard_stop("double-free", p);
  return block;
}

void free(void *p) {
  if (!guard_in_arena(p)) return __libc_free(p);
  int saved = errno;
  struct guard_block *block = block_to_free(p);
  for (char *c = block->address + block->size, *end = block->pages + round_up(block->size, guard_page); c < end; c++)
    if (*c != (char)POISON_BYTE) guard_stop("overwritten", c);
  guard_mark(&block->released, guard_freeing_line);
  if (may_be_scalar(block->size)) guard_note_lifetime(block->allocated.stack, block->released.stack);
  if (!guard_give_back(block)) guard_stop("double-free", p);
  add(&live, -1);
  errno = saved;
}

/* An array of `size` bytes cannot need more alignment than the largest power of two in `size`. */
static size_t natural(size_t size, size_t most) { return (size | most) & -(size | most); }

/* TensorRT's builder has the CUDA driver and libstdc++ allocate far too many blocks to guard. So they
 * share a ration. A thread's blocks count as the compiler's until PyTorch or the program next allocates. */
static int compilers_ration_is_spent(enum guard_origin origin) {
  static size_t of_compilers;
  static PER_THREAD int compiling;
  if (origin == FROM_COMPILERS) compiling = 1;
  else if (origin == FROM_OPERATORS || origin > FROM_LIBRARY) compiling = 0;
  return compiling && (of_compilers >= FIRST_OF_COMPILERS || add(&of_compilers, 1) >= FIRST_OF_COMPILERS);
}

static enum rank rank_of(size_t size, enum guard_origin origin, int by_new) {
  if (origin == FROM_LOADER || compilers_ration_is_spent(origin)) return UNGUARDED;
  if (size >= (origin == FROM_OPERATORS ? DESCRIPTOR_SIZE : BUFFER_SIZE)) return BUFFER;
  if (origin == FROM_USER || (origin == FROM_PACKAGE && size >= LARGE_OBJECT_SIZE)) return OWN_OBJECT;
  /* What is most often borrowed from is a tensor's own record, which is large. */
  if (origin != FROM_RUNTIME && size < LARGE_OBJECT_SIZE && library_objects >= FIRST_LIBRARY_OBJECTS) return UNGUARDED;
  /* Only the user's native code can keep a pointer into a library's object. */
  return by_new && (guard_saw_users_code || !guard_in_command()) ? LIBRARY_OBJECT : UNGUARDED;
}

static void *allocate(size_t size, void *caller, int by_new, enum filling filling) {
  if (!on) return NULL;
  enum guard_origin origin = guard_origin(caller);
  int own = origin == FROM_USER;
  if (only_own && !own) return NULL;
  /* Optimised code counts on 16 bytes of alignment, and only what we built is known not to be. */
  size_t alignment = guard_in_executable(caller) || (own && size < 16) ? natural(size, 16) : 16;
  return guarded(size, alignment, rank_of(size, origin, by_new), own, filling == POISON && !own ? ANYTHING : filling);
}

void *guard_allocate(size_t size, void *caller) {
  void *p = allocate(size, caller, 1, POISON);
  return p ? p : __libc_malloc(size ? size : 1);
}

void *malloc(size_t size) {
  void *p = allocate(size, __builtin_return_address(0), 0, POISON);
  return p ? p : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
  size_t total;
  if (__builtin_mul_overflow(count, size, &total)) return __libc_calloc(count, size);
  void *p = allocate(total, __builtin_return_address(0), 0, ZEROS);
  return p ? p : __libc_calloc(count, size);
}

/* A block that moved at every small step of its growth would take quadratic time. */
static int creeps(size_t kept, size_t size) {
  return guard_in_command() && kept > 1 << 16 && size + 4096 > kept && size < kept + kept / 32;
}

void *realloc(void *old, size_t size) {
  if (old && !guard_in_arena(old) && !(on && guard_in_command())) return __libc_realloc(old, size);
  size_t kept = old ? malloc_usable_size(old) : 0;
  void *p = creeps(kept, size) ? NULL : allocate(size, __builtin_return_address(0), 0, ANYTHING);
  if (!p && !guard_in_arena(old)) return __libc_realloc(old, size);
  if (!p && !(p = __libc_malloc(size))) return NULL;
  if (old) memcpy(p, old, kept < size ? kept : size);
  free(old);
  return p;
}

static void *aligned(size_t alignment, size_t size, void *caller) {
  if (alignment < sizeof(void *)) alignment = sizeof(void *);
  if (only_own && guard_origin(caller) != FROM_USER) return __libc_memalign(alignment, size);
  /* oneDNN makes hundreds of aligned descriptors for each convolution. */
  int is_descriptor = on && size < DESCRIPTOR_SIZE && guard_origin(caller) == FROM_OPERATORS;
  if (on && guard_origin(caller) == FROM_COMPILERS && compilers_ration_is_spent(FROM_COMPILERS))
    return __libc_memalign(alignment, size);
  void *p = guarded(size, tight ? natural(size, alignment) : alignment, is_descriptor ? UNGUARDED : BUFFER, 1, scratch());
  return p ? p : __libc_memalign(alignment, size);
}

void *memalign(size_t alignment, size_t size) { return aligned(alignment, size, __builtin_return_address(0)); }
void *aligned_alloc(size_t alignment, size_t size) { return aligned(alignment, size, __builtin_return_address(0)); }

int posix_memalign(void **out, size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || alignment & (alignment - 1)) return EINVAL;
  void *p = aligned(alignment, size, __builtin_return_address(0));
  if (!p) return ENOMEM;
  *out = p;
  return 0;
}

size_t malloc_usable_size(void *p) {
  if (guard_in_arena(p)) return block_to_free(p)->size;
  if (!libc_usable_size) find_libc_usable_size();
  return libc_usable_size(p);
}

/* NumPy keeps small freed buffers in a cache of its own, where the guard could not see them die.
 * This is a PyDataMem_Handler, NumPy's documented way to replace its allocator. */
static void *array_malloc(void *context, size_t size) {
  void *p = guarded(size, natural(size, 16), BUFFER, 1, scratch());
  return p ? p : __libc_malloc(size);
}
static void *array_calloc(void *context, size_t count, size_t size) {
  void *p = guarded(count * size, natural(count * size, 16), BUFFER, 1, ZEROS);
  return p ? p : __libc_calloc(count, size);
}
static void *array_realloc(void *context, void *p, size_t size) { return realloc(p, size); }
static void array_free(void *context, void *p, size_t size) { free(p); }

struct {
  char name[127];
  uint8_t version;
  void *context, *functions[4];
} guard_numpy_handler = {
    "memclinic_guard", 1, NULL, {array_malloc, array_calloc, array_realloc, array_free}};
