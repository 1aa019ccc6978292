#pragma once

namespace tilery::core {

// A child process has only the thread that forked, so a lock that another thread held would stay held for ever.
// While one of these lives, `fork` waits: hold one around anything that takes a lock or initialises a static. They nest.
class NoFork {
 public:
  NoFork();
  ~NoFork();
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
};

}  // namespace tilery::core
