// Joins a thousand feature columns of different widths, some empty, with one kernel.
#include <cstdio>
#include <tilery/tilery.hpp>
#include <vector>

int main() {
  constexpr int kInputs = 1000, kRows = 32;
  std::vector<std::vector<int32_t>> columns(kInputs);
  std::vector<tilery::Tensor> tensors;
  std::vector<const void*> args;
  int32_t next = 0;
  for (int input = 0; input < kInputs; ++input) {
    const int width = input % 5;
    for (int index = 0; index < kRows * width; ++index) columns[input].push_back(next++);
    tensors.push_back({tilery::i32, {kRows, width}});
    args.push_back(columns[input].data());
  }

  const tilery::Kernel concat(tilery::concat(tensors, /*axis=*/1));
  std::vector<int32_t> out(concat.result().bytes / sizeof(int32_t));
  args.push_back(out.data());
  concat.run(args);

  std::vector<int32_t> want;
  for (size_t row = 0; row < kRows; ++row)
    for (const std::vector<int32_t>& column : columns) {
      const size_t width = column.size() / kRows;
      want.insert(want.end(), column.data() + row * width, column.data() + (row + 1) * width);
    }
  std::printf("%zu bytes of code, compiled in %.0f us: %s\n", concat.code_size(), concat.compile_seconds() * 1e6,
              out == want ? "right" : "WRONG");
  return out == want ? 0 : 1;
}
