"""Times a Llama-style model in bf16, as PyTorch runs it and after tilery.torch.convert; and one small call."""

from __future__ import annotations

import argparse
import copy
import statistics
import time
import timeit
from typing import Any

import tilery.torch
import torch
from torch import nn
from torch.nn import functional

# The layers of Qwen2.5-0.5B.
WIDTH, HIDDEN, HEADS, KEY_HEADS = 896, 4864, 14, 2
HEAD = WIDTH // HEADS
ROUNDS, DECODED = 5, 8


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.RMSNorm(WIDTH) for _ in range(2))
        self.projections = nn.ModuleList(nn.Linear(WIDTH, heads * HEAD) for heads in (HEADS, KEY_HEADS, KEY_HEADS))
        self.mix = nn.Linear(WIDTH, WIDTH, bias=False)
        self.gate, self.up = nn.Linear(WIDTH, HIDDEN, bias=False), nn.Linear(WIDTH, HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x: Any, cache: list[Any]) -> Any:
        normed = self.norms[0](x)
        q, *new = (each(normed).unflatten(-1, (-1, HEAD)).transpose(1, 2) for each in self.projections)
        cache[:] = [torch.cat(pair, 2) for pair in zip(cache, new)] if cache else new
        attended = functional.scaled_dot_product_attention(q, *cache, is_causal=x.shape[1] > 1, enable_gqa=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        normed = self.norms[1](x)
        return x + self.down(functional.silu(self.gate(normed)) * self.up(normed))


def seconds(model: Any, prompt: Any) -> tuple[float, float]:
    """To read the prompt, and to decode one token."""
    caches: list[list[Any]] = [[] for _ in model]
    times = []
    for x in (prompt, *[prompt[:, :1]] * DECODED):
        start = time.perf_counter()
        for block, cache in zip(model, caches):
            x = block(x, cache)
        times.append(time.perf_counter() - start)
    return times[0], statistics.median(times[1:])


def time_small_calls() -> None:
    names = {"a": torch.ones(8, 8), "tilery": tilery, "torch": torch}
    timers = {
        call: timeit.Timer(f"{call}(a, a)", globals=names)
        for call in ("torch.matmul", "tilery.matmul", "tilery.torch.matmul")
    }
    rounds = [[timer.timeit(2000) / 2000 for timer in timers.values()] for _ in range(30)]
    for call, times in zip(timers, zip(*rounds)):
        print(f"{call:20} 8x8: {statistics.median(times) * 1e6:.2f} us")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--prompt", type=int, default=64, help="its tokens")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    time_small_calls()
    stock = nn.ModuleList(Block() for _ in range(arguments.layers)).bfloat16()
    models = {"PyTorch": stock} | {
        name: tilery.torch.convert(copy.deepcopy(stock), name) for name in ("bf16", "int8", "int4")
    }
    prompt = torch.randn(1, arguments.prompt, WIDTH).bfloat16()
    with torch.inference_mode():
        rounds = [{name: seconds(model, prompt) for name, model in models.items()} for _ in range(ROUNDS)]
    for name in models:
        report = f"{name:8}"
        for index, (what, tokens) in enumerate((("prompt", arguments.prompt), ("decoding", 1))):
            rate = statistics.median(tokens / each[name][index] for each in rounds)
            gain = statistics.median(each["PyTorch"][index] / each[name][index] for each in rounds)
            report += f"  {what} {rate:7.1f} tokens/s (x{gain:.2f})"
        print(report)


if __name__ == "__main__":
    main()
