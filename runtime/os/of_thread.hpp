#pragma once

#include <pthread.h>

#include <memory>
#include <new>

#include "runtime/os/lasting.hpp"

namespace tilery::core {

// The calling thread's own value of a type, made on first use and destroyed when the thread ends. A thread_local with
// a destructor would be dead by the time static destructors run.
template <class Value>
Value& of_thread() {
  const pthread_key_t key = lasting([] {
    pthread_key_t made = 0;
    if (pthread_key_create(&made, [](void* value) { delete static_cast<Value*>(value); }) != 0) throw std::bad_alloc();
    return made;
  });
  auto* value = static_cast<Value*>(pthread_getspecific(key));
  if (value == nullptr) [[unlikely]] {
    auto made = std::make_unique<Value>();
    if (pthread_setspecific(key, made.get()) != 0) throw std::bad_alloc();
    value = made.release();
  }
  return *value;
}

}  // namespace tilery::core
