"""Linear layers with packed weights."""

from __future__ import annotations

import functools
import json
from typing import Any, NamedTuple

import torch

from tilery import _core
from tilery._packed import pack
from tilery.torch._operators import is_direct, register

_FORMATS = {"f32": "float32", "f16": "float16", "bf16": "bfloat16", "int8": "int8", "int4": "uint4"}
_SPELLINGS = {"float32": "f32", "float16": "f16", "bfloat16": "bf16", "i8": "int8", "i4": "int4"}
# The activations share these groups, so that one outlier coarsens few others.
_GROUPS = {"int8": 128, "int4": 32}
_ACTIVATIONS = (torch.float32, torch.float16, torch.bfloat16)
_ROWS_UNPACKED_AT_ONCE = 512


class _Weights(NamedTuple):
    """What tilery.matmul reads of a tilery.Packed, with the bytes in a tensor."""

    description: str
    tensor: Any

    @property
    def _bytes(self) -> Any:
        return self.tensor

    @property
    def _packed_as(self) -> Any:
        return _fields(self.description)


_fields = functools.lru_cache(maxsize=None)(json.loads)


def _linear(x: Any, packed: Any, description: str, bias: Any) -> Any:
    if x.dtype not in _ACTIVATIONS:
        raise TypeError(f"a packed layer takes floats of 32 or 16 bits, not {x.dtype}")
    return _core._on_torch_threads(_core.matmul, x, _Weights(description, packed), bias=bias, dtype=x.dtype)


def _fake_linear(x: Any, packed: Any, description: str, bias: Any) -> Any:
    return x.new_empty([*x.shape[:-1], _fields(description)[0][1]])


def _save_linear(ctx: Any, inputs: Any, output: Any) -> None:
    _, packed, ctx.description, _ = inputs
    ctx.save_for_backward(packed)


def _transposed_weight(packed: Any, description: str) -> Any:
    """The packed layout is opaque, so this multiplies by the identity, a few of its rows at a time."""
    features = _fields(description)[0][2]
    steps = torch.arange(features, device=packed.device)
    rows = ((part[:, None] == steps).float() for part in steps.split(_ROWS_UNPACKED_AT_ONCE))
    return torch.cat([_linear_operator(identity, packed, description, None) for identity in rows])


def _linear_backward(ctx: Any, grad: Any) -> tuple[Any, None, None, Any]:
    of_x = of_bias = None
    if ctx.needs_input_grad[0]:
        of_x = grad @ _transposed_weight(ctx.saved_tensors[0], ctx.description).to(grad.dtype).T
    if ctx.needs_input_grad[3]:
        of_bias = grad.sum_to_size(grad.shape[-1:])
    return of_x, None, None, of_bias


_linear_operator = register(
    "linear",
    "(Tensor x, Tensor packed, str description, Tensor? bias) -> Tensor",
    _linear,
    _fake_linear,
    _save_linear,
    _linear_backward,
)


class Linear(torch.nn.Module):  # type: ignore[misc]
    """A torch.nn.Linear for the CPU, with its weights packed once. They are constants; the bias stays a parameter.

    `weights` is "f32", "f16", "bf16", "int8" or "int4", and by default the layer's own dtype. Beside integer weights,
    the activations are rounded to 8 bits too, in the same groups, unless `exact_activations` is set.
    """

    def __init__(
        self, layer: Any, weights: Any = None, *, group: int | None = None, exact_activations: bool = False
    ) -> None:
        super().__init__()
        weight = layer.weight.detach()
        if weight.device.type != "cpu":
            raise ValueError(f"the layer's weights are on the device {weight.device}: load them onto the CPU first")
        name = str(weight.dtype if weights is None else weights).removeprefix("torch.")
        name = _SPELLINGS.get(name, name)
        if name not in _FORMATS:
            raise ValueError(f"packed weights are one of {', '.join(_FORMATS)}, not {name}: choose one with weights=")
        precision = None
        if not exact_activations:
            precision = (
                "int8" if name in _GROUPS else "bfloat16" if name == "bf16" and weight.dtype == torch.bfloat16 else None
            )
        group = _GROUPS.get(name) if group is None else group
        packed = pack(weight, trans_b=True, dtype=_FORMATS[name], group=group, precision=precision)
        self.out_features, self.in_features = weight.shape
        self.weights = name
        self._description = json.dumps(packed._packed_as)
        with torch.inference_mode(False):
            self.register_buffer("packed", torch.from_numpy(packed._bytes).clone())
        self.register_parameter("bias", layer.bias)
        self.register_buffer("_like_weight", weight.new_empty(0), persistent=False)  # it follows Module.to
        self.train(layer.training)

    def forward(self, x: Any) -> Any:
        packed, bias = self.packed, self.bias
        return (_linear if is_direct(x, bias) else _linear_operator)(x, packed, self._description, bias)

    @property
    def weight(self) -> Any:
        """The values that the packed weights stand for, in a new tensor. It takes as long as a large product."""
        return _transposed_weight(self.packed, self._description).T.to(self._like_weight.dtype)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}, weights={self.weights}"


def _is_plain_linear(layer: Any) -> bool:
    hooks = layer._forward_hooks, layer._forward_pre_hooks, layer._backward_hooks, layer._backward_pre_hooks
    return type(layer) is torch.nn.Linear and not any(hooks) and "forward" not in vars(layer)


def convert(model: Any, weights: Any = None, **options: Any) -> Any:
    """Swaps each torch.nn.Linear in the model for a Linear with these arguments, and returns the model.

    Subclasses of torch.nn.Linear stay, and so does a layer with hooks. If any layer is refused, none is swapped.
    """
    swapped = {layer: Linear(layer, weights, **options) for layer in model.modules() if _is_plain_linear(layer)}
    for parent in list(model.modules()):
        for name, child in list(parent._modules.items()):
            if child in swapped:
                setattr(parent, name, swapped[child])
        # The fused paths of these two would read the weights, and never call the layers.
        if isinstance(parent, torch.nn.TransformerEncoderLayer):
            parent.activation_relu_or_gelu = 0
        if isinstance(parent, torch.nn.TransformerEncoder):
            parent.use_nested_tensor = False
    return swapped.get(model, model)
