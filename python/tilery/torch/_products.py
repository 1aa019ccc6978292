"""matmul, einsum and tensordot, with their shapes and gradients."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from tilery import _core
from tilery.torch._operators import is_direct, register

_LETTERS = string.ascii_letters


def _check_dtypes(tensors: Sequence[Any]) -> None:
    dtype = tensors[0].dtype
    for tensor in tensors:
        if tensor.dtype is not dtype or not (dtype.is_floating_point or dtype.is_complex):
            raise TypeError(f"the operands must have one float or complex dtype, not {dtype} and {tensor.dtype}")


def _on_meta(tensor: Any) -> Any:
    return torch.empty(tensor.shape, device="meta")


def _matmul(a: Any, b: Any) -> Any:
    _check_dtypes((a, b))
    return _core._on_torch_threads(_core.matmul, a, b)


def _fake_matmul(a: Any, b: Any) -> Any:
    _check_dtypes((a, b))
    return a.new_empty(torch.matmul(_on_meta(a), _on_meta(b)).shape)


def _save_matmul(ctx: Any, inputs: Any, output: Any) -> None:
    ctx.save_for_backward(*inputs)


def _matmul_backward(ctx: Any, grad: Any) -> tuple[Any, ...]:
    a, b = ctx.saved_tensors
    rows, columns = "m" * (a.ndim > 1), "n" * (b.ndim > 1)
    return tuple(_gradients(f"...{rows}k,...k{columns}->...{rows}{columns}", (a, b), grad, ctx.needs_input_grad))


def _einsum(equation: str, operands: Sequence[Any]) -> Any:
    _check_dtypes(operands)
    return _core._on_torch_threads(_core.einsum, equation, *operands)


def _fake_einsum(equation: str, operands: Sequence[Any]) -> Any:
    _check_dtypes(operands)
    terms, output = _spelled_out(equation, operands)
    extents = _extents(terms, operands)
    return operands[0].new_empty([extents.get(label, 1) for label in output])


def _save_einsum(ctx: Any, inputs: Any, output: Any) -> None:
    ctx.equation = inputs[0]
    ctx.save_for_backward(*inputs[1])


def _einsum_backward(ctx: Any, grad: Any) -> tuple[None, list[Any]]:
    return None, _gradients(ctx.equation, ctx.saved_tensors, grad, ctx.needs_input_grad[1])


def _spelled_out(equation: str, operands: Sequence[Any]) -> tuple[list[str], str]:
    """Each operand's labels and the output's, with unused letters in place of `...`."""
    inputs, arrow, output = "".join(equation.split()).partition("->")
    terms = inputs.split(",")
    if not arrow:
        output = "..." + "".join(sorted(letter for letter in _LETTERS if inputs.count(letter) == 1))
    unused = "".join(letter for letter in _LETTERS if letter not in equation)
    unnamed = [each.ndim - len(term.replace("...", "")) for term, each in zip(terms, operands)]
    if len(terms) != len(operands) or min(unnamed) < 0 or max(unnamed) > len(unused):
        raise ValueError(f"the equation {equation!r} does not fit operands of ranks {[each.ndim for each in operands]}")
    terms = [term.replace("...", unused[:count][::-1]) for term, count in zip(terms, unnamed)]
    return terms, output.replace("...", unused[: max(unnamed)][::-1])


def _extents(terms: Sequence[str], operands: Sequence[Any]) -> dict[str, Any]:
    """But for those that are 1 in every operand."""
    pairs = (pair for term, operand in zip(terms, operands) for pair in zip(term, operand.shape))
    return {label: extent for label, extent in pairs if extent != 1}


def _gradients(equation: str, operands: Sequence[Any], grad: Any, wanted: Sequence[bool]) -> list[Any]:
    """Each is the einsum of the output's gradient with the other operands' conjugates."""
    terms, output = _spelled_out(equation, operands)
    gradients: list[Any] = [None] * len(operands)
    for index, (own, operand) in enumerate(zip(terms, operands)):
        if not wanted[index]:
            continue
        labels = [output, *terms[:index], *terms[index + 1 :]]
        factors = [grad, *(other.conj() for other in (*operands[:index], *operands[index + 1 :]))]
        present = _extents(labels, factors)
        # An axis of extent 1 was broadcast, so it is summed. One that no other tensor has is filled alike.
        kept = "".join(
            dict.fromkeys(label for label, extent in zip(own, operand.shape) if extent != 1 and label in present)
        )
        gradient = _einsum_operator(f"{','.join(labels)}->{kept}", factors)
        firsts = [own.index(label) for label in own]
        shape = [
            extent if label in kept and firsts[axis] == axis else 1
            for axis, (label, extent) in enumerate(zip(own, operand.shape))
        ]
        gradient = gradient.reshape(shape).expand(operand.shape)
        for axis, first in enumerate(firsts):
            if first != axis:  # a diagonal
                sides = [extent if each in (first, axis) else 1 for each, extent in enumerate(operand.shape)]
                on_diagonal = torch.eye(operand.shape[axis], dtype=torch.bool, device=grad.device).reshape(sides)
                gradient = torch.where(on_diagonal, gradient, 0)
        gradients[index] = gradient
    return gradients


_matmul_operator = register(
    "matmul", "(Tensor a, Tensor b) -> Tensor", _matmul, _fake_matmul, _save_matmul, _matmul_backward
)
_einsum_operator = register(
    "einsum", "(str equation, Tensor[] operands) -> Tensor", _einsum, _fake_einsum, _save_einsum, _einsum_backward
)


def matmul(a: Any, b: Any) -> Any:
    """torch.matmul, for two tensors of one float or complex dtype."""
    # Other tracers bring fake tensors or modes, which the call declines by itself.
    if not is_dynamo_compiling() and (result := _core._matmul_directly(a, b)) is not None:
        return result
    return _matmul(a, b) if is_direct(a, b) else _matmul_operator(a, b)


def einsum(equation: str, *operands: Any) -> Any:
    """torch.einsum, for tensors of one float or complex dtype."""
    tensors = list(operands[0] if len(operands) == 1 and isinstance(operands[0], (list, tuple)) else operands)
    if not tensors or not isinstance(equation, str):
        raise TypeError("einsum takes an equation as a str, and then at least one operand")
    if "..." in equation:  # Unlike NumPy, PyTorch sums those axes where the output lacks them.
        terms, output = _spelled_out(equation, tensors)
        equation = ",".join(terms) + "->" + output
    return _einsum(equation, tensors) if is_direct(*tensors) else _einsum_operator(equation, tensors)


def tensordot(a: Any, b: Any, dims: Any = 2) -> Any:
    """torch.tensordot, for two tensors of one float or complex dtype."""
    dims = dims.tolist() if isinstance(dims, torch.Tensor) else dims
    of_a, of_b = (range(-dims, 0), range(dims)) if isinstance(dims, int) else dims
    left, right = list(_LETTERS[: a.ndim]), list(_LETTERS[a.ndim : a.ndim + b.ndim])
    for axis_a, axis_b in zip(of_a, of_b):
        right[axis_b] = left[axis_a]
    summed = [label for label in left if label in right]
    if not len(summed) == len(of_a) == len(of_b) or (isinstance(dims, int) and dims < 0):
        raise ValueError(f"dims must be a count, or two lists of equal length without repeats, not {dims}")
    kept = "".join([label for label in left + right if label not in summed])
    return einsum("".join(left) + "," + "".join(right) + "->" + kept, a, b)
