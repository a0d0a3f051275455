/* Gives each block pages of its own, and takes them away when it is freed.
 *
 * The arena is a vast range of unreadable addresses. It is handed out in chunks, and a chunk is a row
 * of equal slots, each followed by a gap. A chunk whose blocks are all freed is retired: its records
 * are kept for a time, and its addresses stay unreadable until the arena has been gone round.
 *
 * There are three ways to open and close a slot:
 *
 * MAPPED   Each live block is a mapping of its own. Linux gives a process 65,530, so few blocks can
 *          be alive. Lessons work this way, as do kernels before 6.13, and blocks over a megabyte.
 * WARM     The gaps are guard regions, which need no mapping. A freed slot is protected but keeps its
 *          pages, and when the chunk is retired they all move to a new chunk. So a loop takes no page
 *          faults, which would cost more than all the rest.
 * SETTLED  A warm chunk that lasting blocks hold on to. Its freed slots are guard regions too.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

extern void *__libc_calloc(size_t, size_t);
extern void __libc_free(void *);

enum { INSTALL_GUARD = 102, REMOVE_GUARD = 103, KEEP_OLD_RANGE = 4 }; /* newer than many systems' headers */
enum { UNIT = 2 << 20 }; /* one page table's worth, which the kernel moves in one step */
enum { MOST_SHARED_PAGES = 256, CLASSES = 128, LANES = 8, MOST_PAGES_IN_LANES = 16, READ_WRITE = PROT_READ | PROT_WRITE };
enum {
  MOST_MAPPINGS = 56000,     /* the rest are left to the program */
  MOST_WARM = 48,            /* full chunks that wait for their last blocks before they are settled */
  MOST_SPARE = 256 << 20,    /* bytes in chunks that have pages and no blocks yet */
  MOST_REMEMBERED = 200000,  /* records in retired chunks */
  FEW_CHUNKS = 2048,         /* while a class has no more, and mappings are plenty, no slot is used twice */
  LEAST_REST = 20000,        /* frees between a slot's two uses */
};
enum way { MAPPED, WARM, SETTLED };

struct chunk {
  TAILQ_ENTRY(chunk) link, same_class;
  struct chunks *list; /* that `link` is in; null while it has slots to give */
  struct class *class;
  char *base;
  enum way way;
  int dirty;            /* its pages came from another chunk, and so did its gaps */
  unsigned next, used;  /* the slot to try next, and how many slots have records */
  unsigned live, closing;
  struct guard_block blocks[];
};
TAILQ_HEAD(chunks, chunk);

struct class {
  size_t room, stride, bytes; /* a slot without and with its gap, and a chunk */
  unsigned slots;
  int adopted;
  /* A busy stack has a chunk to itself. Its blocks tend to die in order, and then each free only moves
   * the border between two mappings, which is far quicker than splitting one. Lane 0 is for the rest. */
  struct lane { uint32_t stack; struct chunk *chunk; } lanes[LANES];
  unsigned last_lane;
  struct chunks lasting, spare;
  size_t lasting_count, live;
};

char *guard_arena, *guard_arena_end;
size_t guard_page;
static struct chunk **owners; /* for each unit of the arena */
static size_t units, next_unit, highest_unit;
static struct class classes[2][CLASSES]; /* for the heap, and for adopted memory */
static struct chunks warm = TAILQ_HEAD_INITIALIZER(warm), spare = TAILQ_HEAD_INITIALIZER(spare),
                     retired = TAILQ_HEAD_INITIALIZER(retired);
static size_t warm_count, spare_bytes, retired_records, retired_units, mappings;
static uint32_t frees;
static int regions;
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;

/* A forking thread holds the lock. Libraries that were loaded with the program have registered their
 * fork handlers before ours, so those run meanwhile, and libomp's allocates. */
static PER_THREAD int forking;

static void acquire(void) { if (!forking) pthread_mutex_lock(&lock); }
static void release(void) { if (!forking) pthread_mutex_unlock(&lock); }
static void before_fork(void) { acquire(), forking = 1; }
static void after_fork(void) { forking = 0, release(); }
__attribute__((constructor)) static void survive_forks(void) { pthread_atfork(before_fork, after_fork, after_fork); }

/* The system call itself, since command/ follows the program's calls of the function. */
static void *map(void *at, size_t size, int protection) {
  long flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
  void *p = (void *)syscall(SYS_mmap, at, size, (long)protection, flags, -1L, 0L);
  return p == MAP_FAILED ? NULL : p;
}

static int kernel_has_regions(void) {
  const char *wanted = getenv("MEMCLINIC_GUARD_REGIONS");
  char *trial = wanted && *wanted == '0' ? NULL : map(NULL, guard_page, READ_WRITE);
  /* Emulators accept advice that they do not know, so see that it took effect. */
  int works = trial && madvise(trial, guard_page, INSTALL_GUARD) == 0 && !guard_readable(trial);
  if (trial) munmap(trial, guard_page);
  return works;
}

int guard_open_arena(void) {
  guard_page = (size_t)sysconf(_SC_PAGESIZE);
  size_t size = (size_t)1 << 41;
  char *range;
  while (!(range = map(NULL, size, PROT_NONE)) && size > (1u << 28)) size /= 2;
  units = size / UNIT - 1;
  if (!range || !(owners = map(NULL, units * sizeof *owners, READ_WRITE))) return 0;
  guard_arena = (char *)round_up((size_t)range, UNIT);
  guard_arena_end = guard_arena + units * UNIT;
  regions = guard_in_command() && kernel_has_regions();
  return 1;
}

int guard_has_regions(void) { return regions; }

/* There is a class for each number of pages up to 8, and then four for each doubling. */
static struct class *class_for(size_t size, int adopted) {
  size_t pages = (size + guard_page - 1) / guard_page;
  int shift = pages <= 8 ? 0 : 61 - __builtin_clzl(pages - 1);
  size_t steps = ((pages - 1) >> shift) + 1;
  struct class *class = &classes[adopted][4 * shift + steps - 1];
  if (class->room) return class;
  class->room = (steps << shift) * guard_page;
  class->adopted = adopted;
  int shared = steps << shift <= MOST_SHARED_PAGES;
  /* A gap of eight times the block catches bytes misread as doubles, in any order; three, as floats. */
  if (shared && regions && !adopted) class->stride = class->room * 4;
  else class->stride = class->room * (class->room < (1u << 28) ? 9 : 2) + 2 * guard_page;
  class->bytes = round_up(class->stride * (shared ? 16 : 1) + (shared ? 0 : guard_page), UNIT);
  class->slots = shared ? class->bytes / class->stride : 1;
  TAILQ_INIT(&class->lasting);
  TAILQ_INIT(&class->spare);
  return class;
}

/* A slot begins with one page of gap, so that an under-run is blamed on the right block. */
static char *slot_start(const struct chunk *chunk, unsigned slot) {
  return chunk->base + (slot < chunk->class->slots ? slot * chunk->class->stride : chunk->class->bytes);
}
static char *room_start(const struct chunk *chunk, unsigned slot) { return slot_start(chunk, slot) + guard_page; }
static size_t slot_size(const struct chunk *chunk, unsigned slot) { return slot_start(chunk, slot + 1) - slot_start(chunk, slot); }
static struct chunk *chunk_at(const void *p) {
  return __atomic_load_n(&owners[((const char *)p - guard_arena) / UNIT], __ATOMIC_ACQUIRE);
}

static void set_owner(const struct chunk *chunk, struct chunk *owner) {
  for (size_t i = 0, first = (chunk->base - guard_arena) / UNIT; i < chunk->class->bytes / UNIT; i++)
    __atomic_store_n(&owners[first + i], owner, __ATOMIC_RELEASE);
}

static void move_to(struct chunks *list, struct chunk *chunk) {
  struct class *class = chunk->class;
  if (chunk->list) TAILQ_REMOVE(chunk->list, chunk, link);
  if (chunk->list == &warm) warm_count--;
  if (chunk->list == &class->lasting) class->lasting_count--;
  if (chunk->list == &spare) {
    TAILQ_REMOVE(&class->spare, chunk, same_class);
    spare_bytes -= class->room * class->slots;
  }
  if ((chunk->list = list)) TAILQ_INSERT_TAIL(list, chunk, link);
  if (list == &warm) warm_count++;
  if (list == &class->lasting) class->lasting_count++;
  if (list == &spare) {
    TAILQ_INSERT_HEAD(&class->spare, chunk, same_class); /* the latest is likeliest to be in the cache */
    spare_bytes += class->room * class->slots;
  }
}

static void forget(struct chunk *chunk) {
  move_to(NULL, chunk);
  set_owner(chunk, NULL);
  __libc_free(chunk);
}

static char *find_addresses(size_t bytes) {
  size_t wanted = bytes / UNIT, found = 0;
  for (size_t tried = 0; tried < units + wanted; tried++) {
    if (next_unit == units) next_unit = found = 0;
    found = owners[next_unit++] ? 0 : found + 1;
    if (next_unit > highest_unit) highest_unit = next_unit;
    if (found == wanted) return guard_arena + (next_unit - wanted) * UNIT;
  }
  return NULL;
}

static struct chunk *new_chunk(struct class *class, enum way way) {
  char *base = find_addresses(class->bytes);
  struct chunk *chunk = base ? __libc_calloc(1, sizeof *chunk + class->slots * sizeof *chunk->blocks) : NULL;
  if (!chunk) return NULL;
  *chunk = (struct chunk){.class = class, .base = base, .way = way};
  set_owner(chunk, chunk);
  if (way != MAPPED) mappings += 2;
  return chunk;
}

static void drop_pages(struct chunk *chunk) {
  map(chunk->base, chunk->class->bytes, PROT_NONE);
  if (chunk->way != MAPPED) mappings -= 2;
}

static void discard(struct chunk *unused) {
  drop_pages(unused);
  forget(unused);
}

static void pass_pages_on(struct chunk *old) {
  struct class *class = old->class;
  struct chunk *chunk = class->room <= MOST_SPARE / 2 ? new_chunk(class, old->way) : NULL;
  if (!chunk) return;
  size_t skipped = old->way == WARM ? 0 : guard_page, size = old->way == WARM ? class->bytes : class->room;
  long flags = MREMAP_MAYMOVE | MREMAP_FIXED | KEEP_OLD_RANGE;
  if (syscall(SYS_mremap, old->base + skipped, size, size, flags, chunk->base + skipped) == -1 ||
      mprotect(chunk->base + skipped, size, READ_WRITE))
    return discard(chunk);
  chunk->dirty = 1;
  move_to(&spare, chunk);
  while (spare_bytes > MOST_SPARE) discard(TAILQ_FIRST(&spare));
}

static int passes_pages_alone(const struct class *class) { return guard_in_command() && class->slots == 1 && !class->adopted; }

static void retire(struct chunk *chunk) {
  if (chunk->way == WARM || passes_pages_alone(chunk->class)) pass_pages_on(chunk);
  drop_pages(chunk);
  move_to(&retired, chunk);
  retired_records += chunk->class->slots;
  retired_units += chunk->class->bytes / UNIT;
  /* A lesson is short, and its checks count every block that there ever was. */
  while (guard_in_command() && (retired_records > MOST_REMEMBERED || retired_units > units / 4)) {
    struct chunk *oldest = TAILQ_FIRST(&retired);
    retired_records -= oldest->class->slots;
    retired_units -= oldest->class->bytes / UNIT;
    forget(oldest);
  }
}

/* Locked pages cannot become a guard region. */
static void install_guard(char *start, size_t size) {
  if (madvise(start, size, INSTALL_GUARD) == 0) return;
  munlock(start, size);
  madvise(start, size, INSTALL_GUARD);
}

static void settle(struct chunk *chunk) {
  for (unsigned slot = 0, end; slot < chunk->used; slot = end + 1) {
    for (end = slot; end < chunk->used && chunk->blocks[end].freed;) end++;
    if (end == slot) continue;
    size_t size = slot_start(chunk, end) - slot_start(chunk, slot);
    install_guard(slot_start(chunk, slot), size);
    mprotect(slot_start(chunk, slot), size, READ_WRITE); /* which joins the mappings up again */
  }
  chunk->way = SETTLED;
  chunk->dirty = 0;
  move_to(&chunk->class->lasting, chunk);
}

/* For a chunk that has no more slots to give. */
static void set_aside(struct chunk *chunk) {
  move_to(chunk->way == WARM ? &warm : &chunk->class->lasting, chunk);
  while (warm_count > MOST_WARM && !TAILQ_FIRST(&warm)->closing) settle(TAILQ_FIRST(&warm));
}

static int find_slot(struct chunk *chunk) {
  for (; chunk->next < chunk->used; chunk->next++) {
    const struct guard_block *block = &chunk->blocks[chunk->next];
    if (block->freed && block->freed_at && frees - block->freed_at > LEAST_REST) return 1;
  }
  return chunk->next < chunk->class->slots;
}

/* A program that keeps one block in every hundred would otherwise hold on to every chunk. */
static struct chunk *chunk_with_holes(struct class *class) {
  size_t few = regions && mappings > MOST_MAPPINGS / 2 ? 16 : FEW_CHUNKS;
  int sparse = class->lasting_count > few && class->live * 2 < class->lasting_count * class->slots;
  for (int tries = 0; guard_in_command() && sparse && tries < 4; tries++) {
    struct chunk *oldest = TAILQ_FIRST(&class->lasting);
    oldest->next = 0;
    if (find_slot(oldest)) return oldest;
    move_to(&class->lasting, oldest);
  }
  return NULL;
}

static struct chunk *next_chunk(struct class *class, int wants_zeros) {
  struct chunk *chunk = TAILQ_FIRST(&class->spare);
  if (wants_zeros && class->slots == 1) chunk = NULL; /* fresh pages cost nothing until they are touched */
  if (chunk || (chunk = chunk_with_holes(class))) {
    move_to(NULL, chunk);
    return chunk;
  }
  int is_warm = regions && class->slots > 1 && !class->adopted;
  if (!(chunk = new_chunk(class, is_warm ? WARM : MAPPED)) || !is_warm) return chunk;
  if (mprotect(chunk->base, class->bytes, READ_WRITE)) return discard(chunk), NULL;
  madvise(chunk->base, class->bytes, MADV_NOHUGEPAGE);
  return chunk;
}

static int open_slot(const struct chunk *chunk, unsigned slot, char *pages) {
  char *end = room_start(chunk, slot) + chunk->class->room;
  if (chunk->dirty || chunk->class->adopted) return 1;
  if (chunk->way == SETTLED) return madvise(pages, end - pages, REMOVE_GUARD) == 0;
  if (chunk->way == MAPPED) {
    if (passes_pages_alone(chunk->class)) pages = room_start(chunk, slot);
    return mprotect(pages, end - pages, READ_WRITE) == 0;
  }
  if (slot == 0) install_guard(chunk->base, guard_page);
  char *next = slot + 1 < chunk->class->slots ? room_start(chunk, slot + 1) : slot_start(chunk, slot + 1);
  install_guard(end, next - end);
  return 1;
}

static int is_a_mapping(const struct chunk *chunk) { return chunk->way == MAPPED && !chunk->class->adopted; }

static struct lane *lane_for(struct class *class, uint32_t busy_stack) {
  if (!busy_stack || !regions || class->room > MOST_PAGES_IN_LANES * guard_page) return class->lanes;
  for (struct lane *lane = class->lanes + 1; lane < class->lanes + LANES; lane++)
    if (lane->stack == busy_stack) return lane;
  struct lane *lane = &class->lanes[1 + class->last_lane++ % (LANES - 1)];
  lane->stack = busy_stack;
  return lane;
}

static struct guard_block *take(size_t size, enum guard_kind kind, uint32_t busy_stack, int wants_zeros, int *dirty) {
  struct class *class = class_for(size, kind != GUARD_HEAP);
  if (mappings >= MOST_MAPPINGS - (regions ? 8000 : 0) && !class->adopted) return NULL; /* warm chunks split */
  struct lane *lane = lane_for(class, busy_stack);
  if (!lane->chunk && !(lane->chunk = next_chunk(class, wants_zeros))) return NULL;
  struct chunk *chunk = lane->chunk;
  unsigned slot = chunk->next;
  char *pages = room_start(chunk, slot) + class->room - round_up(size, guard_page);
  if (!open_slot(chunk, slot, pages)) return NULL;
  chunk->blocks[slot] = (struct guard_block){.pages = pages, .address = pages, .size = size, .kind = kind};
  *dirty = chunk->dirty;
  if (++chunk->next > chunk->used) chunk->used = chunk->next;
  chunk->live++;
  class->live++;
  if (is_a_mapping(chunk)) mappings += 2;
  if (!find_slot(chunk)) {
    lane->chunk = NULL;
    set_aside(chunk);
  }
  return &chunk->blocks[slot];
}

struct guard_block *guard_take(size_t size, enum guard_kind kind, uint32_t busy_stack, int wants_zeros, int *dirty) {
  acquire();
  struct guard_block *block = take(size, kind, busy_stack, wants_zeros, dirty);
  release();
  return block;
}

static void close_slot(const struct chunk *chunk, unsigned slot) {
  if (chunk->class->adopted || passes_pages_alone(chunk->class)) return; /* never open, or about to be retired */
  if (chunk->way == WARM) mprotect(slot_start(chunk, slot), slot_size(chunk, slot), PROT_NONE);
  else if (chunk->way == SETTLED) install_guard(room_start(chunk, slot), chunk->class->room);
  else map(slot_start(chunk, slot), slot_size(chunk, slot), PROT_NONE);
}

int guard_give_back(struct guard_block *block) {
  struct chunk *chunk = chunk_at(block->pages);
  acquire();
  int was_live = !block->freed || chunk->class->adopted;
  block->freed = 1;
  chunk->closing += was_live;
  release();
  if (!was_live) return 0;
  close_slot(chunk, block - chunk->blocks); /* the slow part, which other threads need not wait for */
  acquire();
  block->freed_at = ++frees;
  chunk->closing--;
  chunk->class->live--;
  if (is_a_mapping(chunk)) mappings -= 2;
  if (!--chunk->live && chunk->list) retire(chunk);
  release();
  return 1;
}

struct guard_block *guard_block_in_arena(const void *address) {
  struct chunk *chunk = chunk_at(address);
  if (!chunk) return NULL;
  size_t slot = ((const char *)address - chunk->base) / chunk->class->stride;
  if (slot >= chunk->class->slots) slot = chunk->class->slots - 1;
  return slot < chunk->used ? &chunk->blocks[slot] : NULL;
}

size_t guard_sum_blocks(size_t (*measure)(const struct guard_block *, size_t), size_t argument) {
  size_t total = 0;
  acquire();
  for (size_t unit = 0; unit < highest_unit; unit += owners[unit] ? owners[unit]->class->bytes / UNIT : 1)
    for (unsigned slot = 0; owners[unit] && slot < owners[unit]->used; slot++)
      total += measure(&owners[unit]->blocks[slot], argument);
  release();
  return total;
}
