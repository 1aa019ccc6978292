from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, SupportsIndex, final, overload

from numpy.typing import ArrayLike, DTypeLike
from typing_extensions import TypeAlias

from tilery._packed import Packed

class _DLPack(Protocol):
    def __dlpack__(self) -> Any: ...

class _TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...

_Array: TypeAlias = ArrayLike | _DLPack
_DType: TypeAlias = DTypeLike | _TorchDType | None
_Axes: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
_Act: TypeAlias = Literal["relu", "relu6", "gelu", "silu"] | None
_Order: TypeAlias = Literal["C", "F", "A", "K", "c", "f", "a", "k"] | None
_Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"] | None

__version__: str

# A result is `out`, a PyTorch tensor, a NumPy array or a NumPy scalar, as the arguments decide.
def matmul(
    x1: _Array,
    x2: _Array | Packed,
    /,
    out: _Array | tuple[_Array] | None = None,
    *,
    dtype: _DType = None,
    order: _Order = None,
    casting: _Casting = None,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    bias: _Array | None = None,
    act: _Act = None,
    mul: _Array | None = None,
    add: _Array | None = None,
    trans_a: bool = False,
    trans_b: bool = False,
    precision: _DType = None,
    scale_a: _Array | None = None,
    zero_a: _Array | None = None,
) -> Any: ...
def einsum(
    *operands: str | _Array | Sequence[Any],
    out: _Array | None = None,
    dtype: _DType = None,
    order: _Order = None,
    casting: _Casting = None,
    optimize: object = None,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    bias: _Array | None = None,
    act: _Act = None,
    mul: _Array | None = None,
    add: _Array | None = None,
) -> Any: ...
def tensordot(
    a: _Array,
    b: _Array,
    axes: SupportsIndex | Iterable[_Axes] = 2,
    *,
    out: _Array | None = None,
    dtype: _DType = None,
    perm: _Axes | None = None,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    bias: _Array | None = None,
    act: _Act = None,
    mul: _Array | None = None,
    add: _Array | None = None,
) -> Any: ...
def concatenate(
    arrays: Iterable[_Array],
    /,
    axis: SupportsIndex | None = 0,
    out: _Array | None = None,
    *,
    dtype: _DType = None,
    casting: _Casting = None,
) -> Any: ...
def transpose(a: _Array, axes: _Axes | None = None, *, out: _Array | None = None, dtype: _DType = None) -> Any: ...
def ascontiguousarray(a: _Array, dtype: _DType = None, *, out: _Array | None = None) -> Any: ...
def _bypasses_dispatcher(*tensors: object) -> bool: ...
def _matmul_directly(a: object, b: object) -> Any: ...
def _on_torch_threads(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any: ...
def _einsum_path(equation: str, shapes: Iterable[Sequence[int]]) -> list[tuple[int, ...]]: ...
def cache_info() -> dict[str, int]: ...
def set_num_threads(count: int | None) -> None: ...
def free_thread_workspace() -> int: ...
def compile(
    spec: str, *, target: str | None = None, tuning: str | PathLike[str] | None = None, schedule: str | None = None
) -> Kernel: ...

@final
class Kernel:
    @property
    def spec(self) -> str: ...
    @property
    def target(self) -> str: ...
    @property
    def schedule(self) -> str: ...
    @property
    def compile_seconds(self) -> float: ...
    def dump(self, stage: Literal["nest", "schedule", "vector", "llvm", "asm"] = "asm") -> str: ...
    @overload
    def explain(self, *, threads: int = 1, json: Literal[False] = False) -> str: ...
    @overload
    def explain(self, *, threads: int = 1, json: Literal[True]) -> dict[str, Any]: ...
    def __call__(
        self,
        *inputs: _Array | Iterable[_Array],
        bias: _Array | None = None,
        mul: _Array | None = None,
        add: _Array | None = None,
        scale_a: _Array | None = None,
        zero_a: _Array | None = None,
        scale_b: _Array | None = None,
        zero_b: _Array | None = None,
        alpha: ArrayLike | None = None,
        beta: ArrayLike | None = None,
        out: _Array | Iterable[Any] | None = None,
    ) -> Any: ...
