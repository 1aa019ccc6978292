#include "spies.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <new>

namespace tilery::test {

Spies& spies() {
  static thread_local Spies seen;
  return seen;
}

}  // namespace tilery::test

namespace {

using tilery::test::spies;

bool allocation_fails() { return spies().allocations++ >= spies().fail_from; }

void note(int protection) {
  if ((protection & PROT_WRITE) != 0 && (protection & PROT_EXEC) != 0) ++spies().writable_and_executable;
}

}  // namespace

// The linker's --wrap fixes these names
extern "C" {

void* __real__Znwm(size_t bytes);
void* __wrap__Znwm(size_t bytes) {
  if (allocation_fails()) throw std::bad_alloc();
  return __real__Znwm(bytes);
}

int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  ++spies().locks;
  return __real_pthread_mutex_lock(mutex);
}

void* __real_mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset);
void* __wrap_mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset) {
  note(protection);
  return allocation_fails() ? MAP_FAILED : __real_mmap(address, bytes, protection, flags, file, offset);
}

int __real_mprotect(void* address, size_t bytes, int protection);
int __wrap_mprotect(void* address, size_t bytes, int protection) {
  note(protection);
  return __real_mprotect(address, bytes, protection);
}
}
