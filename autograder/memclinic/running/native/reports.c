/* The reporting half of the guard: call sites, fatal signals and the channel to the parent. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "guard.h"

enum { DEPTH = 96, WHERE_ARE_YOU = SIGUSR2 }; /* the warden sends that signal before it kills */

int32_t guard_line, guard_freeing_line, guard_step;
__thread void **guard_frame, **guard_return_slot;
static int channel = -1, native, reporting;
static uintptr_t load_base, code_start, code_end;
static struct guard_site main_site;
static volatile sig_atomic_t main_site_known;
static __thread int unwinding __attribute__((tls_model("initial-exec")));

struct text { char *next, *end; };

static void append(struct text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int room = (int)(text->end - text->next), n = vsnprintf(text->next, room, format, arguments);
  va_end(arguments);
  text->next += n < room ? n : room - 1;
}

int guard_in_executable(const void *p) { return (uintptr_t)p >= code_start && (uintptr_t)p < code_end; }

void guard_mark(struct guard_site *site, int32_t line) {
  *site = (struct guard_site){.line = line, .step = guard_step};
  if (!native || unwinding) return;
  void *frames[DEPTH];
  unwinding = 1; /* the unwinder may allocate */
  int depth = backtrace(frames, DEPTH), kept = 0;
  unwinding = 0;
  for (int i = 0; i < depth && kept < GUARD_FRAMES; i++)
    if (guard_in_executable(frames[i])) site->frames[kept++] = (uintptr_t)frames[i] - load_base - 1;
}

void guard_send(const void *bytes, size_t count) {
  for (ssize_t n; count && (n = write(channel, bytes, count)) > 0; count -= n)
    bytes = (const char *)bytes + n;
}

int guard_readable(const void *address) {
  int ends[2]; /* the kernel answers EFAULT where a load would fault */
  if (pipe(ends)) return 1;
  int readable = write(ends[1], address, 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return readable;
}

static void append_site(struct text *text, const char *name, const struct guard_site *site) {
  append(text, ",\"%s\":{\"line\":%d,\"step\":%d,\"frames\":[", name, site->line, site->step);
  for (int i = 0; i < GUARD_FRAMES && site->frames[i]; i++) append(text, i ? ",%u" : "%u", site->frames[i]);
  append(text, "]}");
}

static void append_block(struct text *text, const struct guard_block *b) {
  static const char *const KINDS[] = {"heap", "stack", "device"};
  if (!b) return append(text, "null");
  append(text, "{\"kind\":\"%s\",\"address\":%zu,\"size\":%zu,\"pages\":%zu,\"freed\":%s", KINDS[b->kind],
         (size_t)b->address, b->size, (size_t)b->pages, b->freed ? "true" : "false");
  append_site(text, "allocated", &b->allocated);
  if (b->freed) append_site(text, "released", &b->released);
  if (b->lent) {
    append(text, ",\"lent\":%zu,\"lent_size\":%zu", (size_t)b->lent, b->lent_size);
    append_site(text, "borrowed", &b->borrowed);
  }
  append(text, "}");
}

void guard_describe(const void *address, char *out) {
  append_block(&(struct text){out, out + GUARD_JSON}, guard_find(address));
}

static void append_stack(struct text *text) {
  void *frames[DEPTH];
  int depth = backtrace(frames, DEPTH);
  append(text, ",\"stack\":[");
  for (int i = 0; i < depth; i++) {
    Dl_info info = {0};
    dladdr(frames[i], &info);
    const char *slash = info.dli_fname ? strrchr(info.dli_fname, '/') : NULL;
    const char *library = guard_in_executable(frames[i]) ? "program" : slash ? slash + 1 : "?";
    append(text, "%s[\"%.60s\",\"%.160s\"]", i ? "," : "", library, info.dli_sname ? info.dli_sname : "");
  }
  append(text, "]");
}

static void follow_frame_pointers(struct guard_site *site) {
  void **frame = guard_frame, *caller = frame ? *guard_return_slot : NULL;
  for (int i = 0; i < GUARD_FRAMES && guard_in_executable(caller) && guard_readable(frame); i++) {
    site->frames[i] = (uintptr_t)caller - load_base - 1;
    caller = frame[1];
    frame = frame[0];
  }
}

static int on_main_thread(void) { return syscall(SYS_gettid) == getpid(); }

/* The first thread to arrive reports; the others wait here for the end. */
static void report(const char *what, int signal, const void *address, const char *access, void *pc) {
  static char buffer[1 << 15];
  struct guard_site site;
  guard_mark(&site, guard_line);
  if (!site.frames[0]) follow_frame_pointers(&site);
  /* A faulting instruction's address is exact, unlike a return address. */
  if (guard_in_executable(pc)) site.frames[0] = (uintptr_t)pc - load_base;
  if (on_main_thread()) main_site = site, main_site_known = 1;
  if (__atomic_exchange_n(&reporting, 1, __ATOMIC_SEQ_CST)) for (;;) pause();
  alarm(5); /* a report must not hang on a lock that the faulting code holds */

  /* A library's worker thread has none of the program's frames: ask the thread that set it to work. */
  if (!main_site_known) syscall(SYS_tgkill, getpid(), getpid(), WHERE_ARE_YOU);
  for (int i = 0; i < 1000 && !main_site_known; i++) usleep(1000);

  struct text text = {buffer, buffer + sizeof buffer};
  append(&text, "{\"event\":\"fault\",\"what\":\"%s\",\"signal\":%d,\"address\":%zu,\"access\":\"%s\",\"block\":",
         what, signal, (size_t)address, access);
  append_block(&text, address ? guard_find(address) : NULL);
  append_site(&text, "used", &site);
  append_site(&text, "main", &main_site);
  append_stack(&text);
  append(&text, "}\n");
  guard_send(buffer, text.next - buffer);
}

void guard_stop(const char *what, const void *address) {
  report(what, 0, address, "used", NULL);
  _exit(1);
}

static void report_if_on_device(void *address) {
  enum { MEMORY_TYPE = 2, TYPE_DEVICE = 2 }; /* CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_MEMORYTYPE_DEVICE */
  static const char EVENT[] = "{\"event\":\"on-device\"}\n";
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  int (*attribute)(void *, int, void *) = driver ? dlsym(driver, "cuPointerGetAttribute") : NULL;
  unsigned type = 0;
  if (attribute && attribute(&type, MEMORY_TYPE, address) == 0 && type == TYPE_DEVICE)
    guard_send(EVENT, sizeof EVENT - 1);
}

static void on_signal(int number, siginfo_t *info, void *context) {
  int bad_address = (number == SIGSEGV || number == SIGBUS) && info->si_code > 0;
  const char *what = bad_address ? "address" : "signal", *access = "used";
  void *pc = NULL;
#ifdef __x86_64__
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  pc = (void *)registers[REG_RIP];
  if (bad_address) access = registers[REG_ERR] & 2 ? "written" : "read";
  if (bad_address && labs((long)info->si_addr - registers[REG_RSP]) < 65536) what = "stack-overflow";
#endif
  unwinding = 0;
  report(what, number, bad_address ? info->si_addr : NULL, access, pc);
  struct guard_block *block = bad_address ? guard_find(info->si_addr) : NULL;
  if (bad_address && (!block || block->kind == GUARD_DEVICE)) report_if_on_device(info->si_addr);
  signal(number, SIG_DFL);
  raise(number);
}

static int find_code(struct dl_phdr_info *executable, size_t size, void *unused) {
  load_base = executable->dlpi_addr;
  for (const ElfW(Phdr) *h = executable->dlpi_phdr; h < executable->dlpi_phdr + executable->dlpi_phnum; h++)
    if (h->p_type == PT_LOAD && h->p_flags & PF_X) {
      code_start = load_base + h->p_vaddr;
      code_end = code_start + h->p_memsz;
    }
  return 1;
}

void guard_open_reports(int is_native) {
  static char signal_stack[1 << 18]; /* so that a stack overflow can be reported */
  static const int FATAL[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP, WHERE_ARE_YOU};
  const char *path = getenv("CLINIC_CHANNEL");
  if (path) channel = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  void *frame;
  backtrace(&frame, 1); /* loads the unwinder now, not inside malloc or a signal handler */
  if ((native = is_native)) dl_iterate_phdr(find_code, NULL);
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (size_t i = 0; i < sizeof FATAL / sizeof *FATAL; i++) sigaction(FATAL[i], &action, NULL);
}
