#include "blas/report.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

#include "blas/settings.hpp"

namespace tilery::blas {
namespace {

struct Shape {
  tilery_dtype dtype;
  int64_t m, n, k, count;
  bool is_listed, has_rows_a, has_rows_b, conjugates_a, conjugates_b;

  auto operator<=>(const Shape&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Total {
  uint64_t calls = 0;
  double seconds = 0;
};

// Of dense matrices, whatever their leading dimensions were.
std::string spec_of(const Shape& shape) {
  const std::string items = shape.is_listed || shape.count == 1 ? "" : std::to_string(shape.count) + ',';
  const auto tensor = [&](int64_t rows, int64_t columns, bool has_rows, bool conjugates) {
    const std::string sides = items + std::to_string(rows) + ',' + std::to_string(columns);
    const std::string strides = ":[" + std::to_string(rows * columns) + ",1," + std::to_string(rows) + ']';
    return name_of(shape.dtype) + ('[' + sides + ']') +
           (has_rows || columns == 1 ? ""
            : items.empty()          ? ":F"
                                     : strides) +
           (conjugates ? ".conj()" : "");
  };
  return (shape.is_listed ? "batched_gemm " : "matmul ") +
         tensor(shape.m, shape.k, shape.has_rows_a, shape.conjugates_a) + ' ' +
         tensor(shape.k, shape.n, shape.has_rows_b, shape.conjugates_b) +
         (shape.is_listed ? " batch=" + std::to_string(shape.count) : "") +
         (shape.n == 1 ? "" : " out=" + tensor(shape.m, shape.n, false, false));
}

const char* report_path() { return variable("TILERY_BLAS_REPORT"); }

constinit std::mutex mutex;
constinit std::map<Shape, Total>* totals = nullptr;  // never destroyed: calls may come until the process ends

void write_report() try {
  const std::lock_guard lock(mutex);
  std::string lines;
  for (const auto& [shape, total] : *totals) {
    std::array<char, 32> seconds{};
    std::to_chars(seconds.begin(), seconds.end(), total.seconds);
    lines += spec_of(shape) + "  # calls: " + std::to_string(total.calls) + " # seconds: " + seconds.data() + '\n';
  }
  const char* path = report_path();
  if (path == nullptr) return;
  // One write, so that the lines of several processes do not mix.
  const int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0 || write(file, lines.data(), lines.size()) != std::ssize(lines))
    std::perror("libtilery_blas: TILERY_BLAS_REPORT");
  if (file >= 0) close(file);
} catch (const std::bad_alloc&) {
  static_cast<void>(std::fputs("libtilery_blas: no memory is left for TILERY_BLAS_REPORT\n", stderr));
}

}  // namespace

bool is_reporting() {
  enum State : uint8_t { kUnknown, kOff, kOn };
  static constinit std::atomic<State> state = kUnknown;
  if (state.load(std::memory_order_relaxed) == kUnknown) state = report_path() != nullptr ? kOn : kOff;
  return state.load(std::memory_order_relaxed) == kOn;
}

void add_to_report(const Product& product, const Batch& batch, std::chrono::duration<double> time) noexcept try {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    // The parent reports the calls before a fork.
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); },
                   [] {
                     if (totals != nullptr) totals->clear();
                     mutex.unlock();
                   });
  });
  const std::lock_guard lock(mutex);
  if (totals == nullptr) {
    totals = new std::map<Shape, Total>;
    static_cast<void>(std::atexit(write_report));
  }
  const auto& [dtype, m, n, k, alpha, beta, a, b, c, is_gemv] = product;
  Total& total = (*totals)[{dtype, m, n, k, batch.count, batch.listed, a.down != 1, b.down != 1 && !is_gemv,
                            a.is_conjugated, b.is_conjugated}];
  ++total.calls;
  total.seconds += time.count();
} catch (const std::bad_alloc&) {
  static_cast<void>(std::fputs("libtilery_blas: no memory is left for TILERY_BLAS_REPORT\n", stderr));
}

}  // namespace tilery::blas
