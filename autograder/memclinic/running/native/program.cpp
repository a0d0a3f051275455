// Linked into every C++ and CUDA program: starts the guard and reports how the program ends.
#include <cxxabi.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <iostream>
#include <new>
#include <typeinfo>

#include "events.h"

using clinic::detail::json_string;
using clinic::detail::send;

// The standard library's versions call malloc, which would hide who is asking.
static void* allocate(std::size_t size, void* caller) {
  if (void* p = guard_allocate(size, caller)) return p;
  throw std::bad_alloc();
}
void* operator new(std::size_t size) { return allocate(size, __builtin_return_address(0)); }
void* operator new[](std::size_t size) { return allocate(size, __builtin_return_address(0)); }

// Nothing has been unwound yet, so the abort that follows still sees the line that threw.
[[noreturn]] static void report_uncaught() {
  if (const std::type_info* type = abi::__cxa_current_exception_type()) {
    std::string message;
    try {
      throw;
    } catch (const std::exception& error) {
      message = error.what();
    } catch (...) {
    }
    const char* name = abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr);
    send("exception", ",\"type\":" + json_string(name ? name : type->name()) + ",\"message\":" + json_string(message));
  }
  std::abort();
}

// Runs after the program's own destructors. libtorch's would take a tenth of a second, and are skipped.
static void finish(int status, void*) {
  send("finished", ",\"missed\":" + std::to_string(guard_missed()));
  std::cout.flush();
  std::fflush(nullptr);
  if (getenv("CLINIC_CHANNEL")) _exit(status);  // compute-sanitizer, which has none, needs a normal exit
}

__attribute__((constructor(101))) static void start() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);  // a crash must not swallow what was printed before it
  guard_start(1);
  std::set_terminate(report_uncaught);
  on_exit(finish, nullptr);
}
