// Reads a prompt and decodes greedily, with Q4_0 weights. It checks each step's logits against plain code.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "decoder.hpp"

namespace {

using llama::Floats;
using Clock = std::chrono::steady_clock;

constexpr int kPrompt = 40, kDecoded = 16, kRounds = 10;
// With precision=i8, each product moves by about half a percent.
constexpr double kTolerance = 0.05;

int likeliest(const Floats& logits) {
  return static_cast<int>(std::max_element(logits.begin(), logits.end()) - logits.begin());
}

double relative_error(const Floats& got, const Floats& want) {
  double errors = 0;
  double squares = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    errors += std::pow(got[i] - want[i], 2);
    squares += std::pow(want[i], 2);
  }
  return std::sqrt(errors / squares);
}

double per_second(int tokens, Clock::time_point start) {
  return tokens / std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

int main() {
  const llama::Model model;
  llama::Decoder decoder(model);
  std::vector<int> prompt(kPrompt);
  for (int i = 0; i < kPrompt; ++i) prompt[i] = static_cast<int>((i * i + 7) % llama::kVocabulary);

  llama::PlainDecoder plain(model);
  std::vector<int> next = prompt;
  double worst = 0;
  for (int step = 0; step <= kDecoded; ++step) {
    Floats want;
    for (const int token : next) want = plain.logits_after(token);
    const Floats& got = decoder.logits_after(next);
    const double error = relative_error(got, want);
    worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
    next = {likeliest(got)};
  }

  double reading = 0;
  double decoding = 0;
  for (int round = 0; round < kRounds; ++round) {
    decoder.restart();
    Clock::time_point start = Clock::now();
    int token = likeliest(decoder.logits_after(prompt));
    reading = std::max(reading, per_second(kPrompt, start));
    start = Clock::now();
    for (int step = 0; step < kDecoded; ++step) token = likeliest(decoder.logits_after({token}));
    decoding = std::max(decoding, per_second(kDecoded, start));
  }
  std::printf("prompt: %.0f tokens a second\ndecoding: %.0f tokens a second\n", reading, decoding);
  std::printf("the logits lie within %.1f%% of those of plain code\n", 100 * worst);
  return worst <= kTolerance ? 0 : 1;
}
