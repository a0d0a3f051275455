/* Tells the user's code from that of libraries, by the file that it was loaded from. */
#define _GNU_SOURCE
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

/* These are libraries wherever they lie, as libtorch is often unpacked inside a project. */
static const char *const LIBRARY_NAMES[] = {
    "libtorch", "libc10", "libshm.",  "libopencv", "libgcc_s",
    "libgomp",  "libomp",   "libiomp", "libtbb",  "libopenblas", "libcuda", "libcublas",
    "libcudnn", "libcupti", "libnvonnx", "libpython", "python3"};
static const char *const RUNTIME_NAMES[] = {"libguard", "libstdc++", "libc++"};
static const char *const OPERATOR_NAMES[] = {"libtorch_cpu", "libtorch_cuda", "libdnnl", "libmkl"};
static const char *const COMPILER_NAMES[] = {"libnvinfer", "libtensorrt", "libnvrtc", "libnvidia-ptxjit", "libnvidia-nvvm"};
static const char *const SYSTEM_FOLDERS[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/libexec/",
                                             "/bin/", "/sbin/",  "/usr/bin/", "/usr/sbin/"};
static const char *const LIBRARY_FOLDERS[] = {
    "/lib-dynload/",   "-packages/torch/",  "-packages/torchvision/", "-packages/numpy/",
    "-packages/cv2/",  "-packages/nvidia/", "-packages/triton/",      "-packages/PIL/"};

uintptr_t guard_load_base;
int guard_saw_users_code;
static uintptr_t code_start, code_end;
static pthread_rwlock_t forking = PTHREAD_RWLOCK_INITIALIZER;
static PER_THREAD int holds_it; /* for a fork, while other libraries' handlers run: see arena.c */

void guard_enter_loader(void) { if (!holds_it) pthread_rwlock_rdlock(&forking); }
void guard_leave_loader(void) { if (!holds_it) pthread_rwlock_unlock(&forking); }
static void before_fork(void) { pthread_rwlock_wrlock(&forking), holds_it = 1; }
static void in_parent(void) { holds_it = 0, pthread_rwlock_unlock(&forking); }
static void in_child(void) { holds_it = 0, forking = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER; }
__attribute__((constructor)) static void survive_forks(void) { pthread_atfork(before_fork, in_parent, in_child); }

static int find_code(struct dl_phdr_info *executable, size_t size, void *unused) {
  guard_load_base = executable->dlpi_addr;
  for (const ElfW(Phdr) *h = executable->dlpi_phdr; h < executable->dlpi_phdr + executable->dlpi_phnum; h++)
    if (h->p_type == PT_LOAD && h->p_flags & PF_X) {
      code_start = guard_load_base + h->p_vaddr;
      code_end = code_start + h->p_memsz;
    }
  return 1;
}

/* Only for a program that we built. */
void guard_find_executable(void) { dl_iterate_phdr(find_code, NULL); }
int guard_in_executable(const void *p) { return (uintptr_t)p >= code_start && (uintptr_t)p < code_end; }

struct search {
  uintptr_t code, base;
  const char *path;
};

static int holds(struct dl_phdr_info *module, size_t size, void *argument) {
  struct search *search = argument;
  for (const ElfW(Phdr) *h = module->dlpi_phdr; h < module->dlpi_phdr + module->dlpi_phnum; h++)
    if (h->p_type == PT_LOAD && h->p_flags & PF_X && search->code - module->dlpi_addr - h->p_vaddr < h->p_memsz) {
      search->base = module->dlpi_addr;
      search->path = module->dlpi_name;
      return 1;
    }
  return 0;
}

const char *guard_module(const void *code, uintptr_t *base) {
  static char executable[PATH_MAX];
  struct search search = {(uintptr_t)code};
  guard_enter_loader();
  dl_iterate_phdr(holds, &search);
  guard_leave_loader();
  *base = search.base;
  if (!search.path || search.path[0]) return search.path;
  if (!executable[0] && readlink("/proc/self/exe", executable, sizeof executable - 1) < 0) return NULL;
  return executable;
}

static int begins_with_any(const char *text, const char *const *starts, size_t count) {
  while (count--)
    if (!strncmp(text, starts[count], strlen(starts[count]))) return 1;
  return 0;
}

static int in_conda_environment(const char *path, const char *name) {
  char marker[512];
  snprintf(marker, sizeof marker, "%.*s../conda-meta", (int)(name - path), path);
  return access(marker, F_OK) == 0;
}

static enum guard_origin origin_of_file(const char *path) {
  const char *slash = path ? strrchr(path, '/') : NULL;
  if (!slash) return FROM_LIBRARY; /* generated code, or the kernel's */
  const char *name = slash + 1;
  if (!strncmp(name, "ld-", 3)) return FROM_LOADER;
  if (begins_with_any(name, RUNTIME_NAMES, COUNT(RUNTIME_NAMES))) return FROM_RUNTIME;
  if (begins_with_any(name, OPERATOR_NAMES, COUNT(OPERATOR_NAMES))) return FROM_OPERATORS;
  if (begins_with_any(name, COMPILER_NAMES, COUNT(COMPILER_NAMES))) return FROM_COMPILERS;
  if (begins_with_any(name, LIBRARY_NAMES, COUNT(LIBRARY_NAMES))) return FROM_LIBRARY;
  if (begins_with_any(path, SYSTEM_FOLDERS, COUNT(SYSTEM_FOLDERS))) return FROM_LIBRARY;
  if (in_conda_environment(path, name)) return FROM_LIBRARY;
  for (size_t i = 0; i < COUNT(LIBRARY_FOLDERS); i++)
    if (strstr(path, LIBRARY_FOLDERS[i])) return FROM_LIBRARY;
  if (!strstr(path, "/site-packages/") && !strstr(path, "/dist-packages/")) return FROM_USER;
  return strstr(path, ".libs/") ? FROM_LIBRARY : FROM_PACKAGE; /* where wheels keep their dependencies */
}

enum guard_origin guard_origin(const void *code) {
  static uintptr_t known[1 << 13]; /* a page's address, with its origin in the low bits */
  if (!guard_in_command()) return guard_in_executable(code) ? FROM_USER : FROM_LIBRARY;
  uintptr_t page = (uintptr_t)code & ~(uintptr_t)4095, base, *entry = &known[mix(0, page) % COUNT(known)];
  uintptr_t seen = __atomic_load_n(entry, __ATOMIC_RELAXED);
  if ((seen ^ page) < 4096) return seen ^ page;
  enum guard_origin origin = origin_of_file(guard_module(code, &base));
  if (origin == FROM_USER) guard_saw_users_code = 1;
  __atomic_store_n(entry, page | origin, __ATOMIC_RELAXED);
  return origin;
}
