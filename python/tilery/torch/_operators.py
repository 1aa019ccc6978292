"""Registering an operator, and going round PyTorch's dispatcher where that has nothing to do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from tilery import _core


def register(
    name: str,
    schema: str,
    compute: Callable[..., Any],
    fake: Callable[..., Any],
    save: Callable[..., None],
    backward: Callable[..., Any],
) -> Any:
    """As torch.ops.tilery.NAME."""
    operator = torch.library.custom_op(f"tilery::{name}", compute, mutates_args=(), device_types="cpu", schema=schema)
    operator.register_fake(fake)
    operator.register_autograd(backward, setup_context=save)
    return getattr(torch.ops.tilery, name).default


def is_direct(*tensors: Any) -> bool:
    """Whether the operator would do no more than compute. It takes several times as long as a small product."""
    if is_compiling():
        return False
    if _core._bypasses_dispatcher(*tensors):
        return tensors[0].is_cpu is True
    # An operator without a forward rule would drop the tangent.
    if any(isinstance(each, torch.Tensor) and forward_ad.unpack_dual(each).tangent is not None for each in tensors):
        raise NotImplementedError("Tilery's operators have no forward-mode derivative")
    return False
