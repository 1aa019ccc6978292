"""Tilery's products as PyTorch operators, and linear layers with packed weights. It needs PyTorch 2.4 or later."""

from tilery.torch._linear import Linear, convert
from tilery.torch._products import einsum, matmul, tensordot

__all__ = ["Linear", "convert", "einsum", "matmul", "tensordot"]
