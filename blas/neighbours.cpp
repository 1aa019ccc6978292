#include "blas/neighbours.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstdio>
#include <cstring>

// A program exports its own definitions only if a library that it is linked with refers to them.
// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {
[[gnu::weak]] void xerbla_();
[[gnu::weak]] void xerbla_64_();
[[gnu::weak]] void cblas_xerbla();
[[gnu::weak]] void cblas_xerbla64_();
[[gnu::weak]] extern int RowMajorStrg;
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

namespace tilery::blas {
namespace {

[[gnu::used]] constexpr std::array kHandlers = {xerbla_, xerbla_64_, cblas_xerbla, cblas_xerbla64_};

using Name = std::array<char, 48>;

template <class... Parts>
Name formatted(const char* format, Parts... parts) {
  Name name{};
  static_cast<void>(std::snprintf(name.data(), name.size(), format, parts...));
  return name;
}

// The file that holds an address, or null.
const link_map* file_of(const void* address) {
  Dl_info info;
  void* file = nullptr;
  return address != nullptr && dladdr1(address, &info, &file, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(file)
                                                                                    : nullptr;
}

// A plug-in, such as a module of NumPy, may have a BLAS that no one else can see.
void* find(void* scope, const Symbol& symbol, const char* name) {
  const Name full = formatted("%s%s%s", symbol.prefix, name, symbol.suffix);
  if (void* found = dlsym(scope, full.data())) return found;
  const link_map* caller = file_of(symbol.caller);
  void* plug_in =
      caller != nullptr && *caller->l_name != '\0' ? dlopen(caller->l_name, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (plug_in == nullptr) return nullptr;
  void* found = dlsym(plug_in, full.data());
  dlclose(plug_in);
  return file_of(found) != file_of(&kHandlers) ? found : nullptr;
}

// An integer of either width is read right from a little-endian int64_t.
template <class... Arguments>
bool call_next(const Symbol& symbol, const char* routine, Arguments... arguments) {
  void* next = find(RTLD_NEXT, symbol, formatted("%c%s_", letter_of(symbol.dtype), routine).data());
  if (next != nullptr) reinterpret_cast<void (*)(Arguments...)>(next)(arguments...);
  return next != nullptr;
}

const char* word_for(Op op) { return op == Op::none ? "N" : op == Op::transpose ? "T" : "C"; }

// Fortran passes the length of each string after all other arguments.
constexpr size_t kWordLength = 1;

}  // namespace

void report_bad_argument(const Symbol& symbol, Position position) {
  const Name cblas_name = formatted("cblas_%c%s", letter_of(symbol.dtype), symbol.routine);
  Name name = formatted("%c%-5s", letter_of(symbol.dtype), symbol.routine);
  for (char& letter : name)
    if (letter >= 'a' && letter <= 'z') letter += 'A' - 'a';
  void* fortran = find(RTLD_DEFAULT, symbol, "xerbla_");
  void* cblas = symbol.is_cblas ? find(RTLD_DEFAULT, symbol, "cblas_xerbla") : nullptr;
  // A BLAS's own cblas_xerbla ends the process, so its routines call xerbla instead.
  const bool is_of_blas = file_of(cblas) == file_of(find(RTLD_NEXT, symbol, "cblas_dgemm"));
  if (cblas != nullptr && (!is_of_blas || fortran == nullptr)) {
    // The reference's handler would otherwise undo a swap of the positions.
    if (&RowMajorStrg != nullptr) RowMajorStrg = 0;
    reinterpret_cast<void (*)(int64_t, const char*, const char*, ...)>(cblas)(position.own, cblas_name.data(), "");
  } else if (const int64_t place = position.in_fortran; fortran != nullptr) {
    reinterpret_cast<void (*)(const char*, const int64_t*, size_t)>(fortran)(name.data(), &place,
                                                                             std::strlen(name.data()));
  } else {
    static_cast<void>(std::fprintf(stderr, "libtilery_blas: argument %d of %s is invalid\n", position.own,
                                   (symbol.is_cblas ? cblas_name : name).data()));
  }
}

bool hand_over(const Symbol& symbol, const Gemm& gemm) {
  const auto& [op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc] = gemm;
  return op_a != Op::conjugate && op_b != Op::conjugate &&
         call_next(symbol, "gemm", word_for(op_a), word_for(op_b), &m, &n, &k, alpha, a, &lda, b, &ldb, beta, c, &ldc,
                   kWordLength, kWordLength);
}

bool hand_over(const Symbol& symbol, const Gemv& gemv) {
  const auto& [op, m, n, alpha, a, lda, x, incx, beta, y, incy] = gemv;
  return op != Op::conjugate &&
         call_next(symbol, "gemv", word_for(op), &m, &n, alpha, a, &lda, x, &incx, beta, y, &incy, kWordLength);
}

}  // namespace tilery::blas
