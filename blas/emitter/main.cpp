// Emits the prebuilt kernels while the library is built. Usage: tilery_blas_emitter CPU NAME FOLDER
#include <cstdio>
#include <cstdlib>
#include <tilery/tilery.hpp>

#include "blas/kind.hpp"

int main(int argc, char** argv) try {
  using tilery::blas::Kind;
  if (argc != 4) throw tilery::Error(TILERY_ERROR_INVALID, "usage: tilery_blas_emitter CPU NAME FOLDER");
  clearenv();  // NOLINT(concurrency-mt-unsafe): the builder's own variables must not shape the code
  std::string specs;
  for (unsigned index = 0; index < Kind::kCount; ++index)
    if (const Kind kind(index); kind.is_prebuilt()) specs += kind.spec() + '\n';
  tilery::Options options;
  if (const tilery_status status = tilery_emit(specs.c_str(), options.cpu(argv[1]).get(), argv[2], argv[3]);
      status != TILERY_OK)
    throw tilery::Error(status, tilery_last_error());
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
  return 1;
}
