#include <tilery/tilery.hpp>

int main() {
  std::vector<float> a(64 * 32, 1), b(32 * 16, 2), c(64 * 16);
  const tilery::Kernel matmul("matmul f32[64,32] f32[32,16]");
  matmul(a.data(), b.data(), c.data());
  return c == std::vector<float>(c.size(), 64) ? 0 : 1;
}
