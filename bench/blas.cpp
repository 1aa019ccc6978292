// libtilery_blas.so beside OpenBLAS (libopenblas.so.0, with its LAPACK). OMP_NUM_THREADS sets the threads of both.
// Usage: bench_blas PATH/libtilery_blas.so PATH/large.txt
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <random>
#include <stdexcept>
#include <string>

#include "interleaved.hpp"

namespace bench {
namespace {

constexpr const char* kOpenBlas = "libopenblas.so.0";

template <class Number>
using Gemm = void(const char*, const char*, const int*, const int*, const int*, const Number*, const Number*,
                  const int*, const Number*, const int*, const Number*, Number*, const int*);

void* opened(const char* path, int scope) {
  void* library = dlopen(path, RTLD_NOW | scope);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

template <class Number>
std::vector<Number> random_numbers(size_t count) {
  std::mt19937 random(1);
  std::vector<Number> all(count);
  for (Number& each : all) each = std::uniform_real_distribution<Number>(-1, 1)(random);
  return all;
}

struct Shape {
  int m, n, k;
  bool trans_a = false, trans_b = false;
};

// OpenBLAS's time over Tilery's, for all the shapes in turn.
template <class Number>
double gain(const std::array<void*, 2>& libraries, const std::vector<Shape>& shapes, Number beta) {
  size_t elements = 0;
  for (const Shape& shape : shapes)
    elements = std::max<size_t>(elements, std::max({shape.m * shape.k, shape.k * shape.n, shape.m * shape.n}));
  const std::vector<Number> a = random_numbers<Number>(elements), b = random_numbers<Number>(elements);
  std::vector<Number> c(elements);
  std::vector<Timer> timers;
  for (void* library : libraries) {
    auto* gemm = reinterpret_cast<Gemm<Number>*>(dlsym(library, sizeof(Number) == 4 ? "sgemm_" : "dgemm_"));
    timers.push_back(timer_of(1, [&, gemm, alpha = Number{1}] {
      for (const auto& [m, n, k, trans_a, trans_b] : shapes)
        gemm(trans_a ? "T" : "N", trans_b ? "T" : "N", &m, &n, &k, &alpha, a.data(), trans_a ? &k : &m, b.data(),
             trans_b ? &n : &k, &beta, c.data(), &m);
    }));
  }
  const std::vector<double> times = interleaved_medians(31, timers);
  return times[1] / times[0];
}

void time_small_products(const std::array<void*, 2>& libraries) {
  std::mt19937 random(2);
  const auto drawn = [&](const auto& side) {
    std::vector<Shape> shapes(4000);
    for (Shape& shape : shapes) shape = {side(), side(), side()};
    return shapes;
  };
  std::printf("%5.2f  dgemm, m, n and k from 1 to 32\n",
              gain(libraries, drawn([&] { return 1 + static_cast<int>(random() % 32); }), 0.0));
  std::printf("%5.2f  dgemm, blocks of 5, 13 and 23\n",
              gain(libraries, drawn([&] { return std::array{5, 13, 23}[random() % 3]; }), 1.0));
}

// A row-major product is the column-major one of the swapped inputs.
void time_workload(const std::array<void*, 2>& libraries, const char* path) {
  std::ifstream file(path);
  double logarithms = 0;
  int count = 0;
  for (std::string line; std::getline(file, line);) {
    int bits = 0;
    std::array<int, 2> a{}, b{};
    // NOLINTNEXTLINE(cert-err34-c): the file is the project's own
    if (std::sscanf(line.c_str(), "matmul f%d[%d,%d] f%*d[%d,%d]", &bits, a.data(), &a[1], b.data(), &b[1]) != 5)
      continue;
    const bool trans_a = line.find("trans_a") != std::string::npos, trans_b = line.find("trans_b") != std::string::npos;
    const Shape shape = {b[trans_b ? 0 : 1], a[trans_a ? 1 : 0], a[trans_a ? 0 : 1], trans_b, trans_a};
    const double own = bits == 32 ? gain(libraries, {shape}, 0.0F) : gain(libraries, {shape}, 0.0);
    std::printf("%5.2f  %s\n", own, line.substr(0, line.find('#')).c_str());
    logarithms += std::log(own);
    ++count;
  }
  if (count == 0) throw std::runtime_error(std::string(path) + " has no matmul");
  std::printf("%5.2f  their geometric mean\n", std::exp(logarithms / count));
}

// The first call's time, and the median of some later ones.
std::array<double, 2> time_lapack(void* library, const std::string& routine) {
  constexpr int kSide = 400;
  constexpr int kWork = 5 * kSide * kSide;
  const std::vector<double> matrix = random_numbers<double>(size_t{kSide} * kSide);
  std::vector<double> a = matrix, u = matrix, v = matrix, values(kSide), work(kWork);
  std::vector<int> integers(kWork);
  int info = 0;
  const auto call = [&](auto... arguments) {
    reinterpret_cast<void (*)(decltype(arguments)...)>(dlsym(library, (routine + '_').c_str()))(arguments...);
  };
  const Timer timer = timer_of(1, [&] {
    if (routine == "dgeqrf") call(&kSide, &kSide, a.data(), &kSide, values.data(), work.data(), &kWork, &info);
    if (routine == "dsyevd")
      call("V", "L", &kSide, a.data(), &kSide, values.data(), work.data(), &kWork, integers.data(), &kWork, &info,
           size_t{1}, size_t{1});
    if (routine == "dgesdd")
      call("A", &kSide, &kSide, a.data(), &kSide, values.data(), u.data(), &kSide, v.data(), &kSide, work.data(),
           &kWork, integers.data(), &info, size_t{1});
    if (info != 0) throw std::runtime_error(routine + " failed");
  });
  const Timer afresh = [&] { return a = matrix, timer(); };
  const double first = afresh();
  return {first, interleaved_medians(5, {afresh})[0]};
}

// In a new process, with the library ahead of OpenBLAS if there is one.
std::array<double, 2> time_lapack_in_child(const char* ahead, const std::string& routine) {
  std::array<int, 2> ends{};
  std::array<double, 2> times{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("no pipe");
  static_cast<void>(std::fflush(stdout));
  const pid_t child = fork();
  if (child == 0) {
    if (ahead != nullptr) opened(ahead, RTLD_GLOBAL);
    times = time_lapack(opened(kOpenBlas, RTLD_GLOBAL), routine);
    _exit(write(ends[1], times.data(), sizeof times) == sizeof times ? 0 : 1);
  }
  close(ends[1]);
  const bool has_times = read(ends[0], times.data(), sizeof times) == sizeof times;
  close(ends[0]);
  waitpid(child, nullptr, 0);
  if (!has_times) throw std::runtime_error(routine + " gave no times");
  return times;
}

void time_lapack_routines(const char* tilery) {
  constexpr int kRounds = 11;
  for (const std::string routine : {"dgeqrf", "dsyevd", "dgesdd"}) {
    std::array<std::vector<double>, 2> gains;
    for (int round = 0; round < kRounds; ++round) {
      const std::array<double, 2> ours = time_lapack_in_child(tilery, routine),
                                  theirs = time_lapack_in_child(nullptr, routine);
      for (const int which : {0, 1}) gains[which].push_back(theirs[which] / ours[which]);
    }
    for (std::vector<double>& each : gains) std::ranges::sort(each);
    std::printf("%5.2f  %s at n = 400, after a first call at %.2f\n", gains[1][kRounds / 2], routine.c_str(),
                gains[0][kRounds / 2]);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: bench_blas PATH/libtilery_blas.so PATH/large.txt");
  std::puts("Tilery's speed over OpenBLAS's:");
  bench::time_lapack_routines(argv[1]);
  const std::array libraries = {bench::opened(argv[1], RTLD_LOCAL), bench::opened(bench::kOpenBlas, RTLD_LOCAL)};
  bench::time_small_products(libraries);
  bench::time_workload(libraries, argv[2]);
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
  return 1;
}
