"""The cases whose B is of integers. Their peers are ONNX Runtime, oneDNN, and the same product in f32."""

from __future__ import annotations

import numpy as np
from cases import Case, Product, enter_onednn, enter_peers, in_python, product_and_case
from native import Array, Libraries
from operands import RANDOM, Spec


def codes(shape: tuple[int, ...], bits: int) -> Array:
    """Over their whole range, so that a sum which saturates is wrong."""
    return np.resize(RANDOM.integers(0, 2**bits, 10007).astype(np.uint8), shape)


def enter_onnx_node(
    case: Case, name: str, libraries: Libraries, op: str, arrays: list[Array], **attributes: object
) -> None:
    """The first array is the input and the last the output. Those between are constants, which the session packs."""
    if libraries.onnxruntime is None:
        return
    from onnx import helper, numpy_helper

    a, *constants, out = arrays
    weights = [numpy_helper.from_array(each, f"constant{place}") for place, each in enumerate(constants)]
    node = helper.make_node(op, ["a", *(each.name for each in weights)], ["out"], **attributes)
    ends = [
        [helper.make_tensor_value_info(end, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)]
        for end, array in (("a", a), ("out", out))
    ]
    sets = [helper.make_opsetid("", 19), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(helper.make_graph([node], name, *ends, weights), ir_version=9, opset_imports=sets)
    options = libraries.onnxruntime.SessionOptions()
    options.intra_op_num_threads = libraries.threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = libraries.onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    binding.bind_input("a", "cpu", 0, a.dtype, a.shape, a.ctypes.data)
    binding.bind_output("out", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
    case.enter(f"ORT {name}", in_python(lambda: session.run_with_iobinding(binding)), out)


def case_in_floats(spec: Spec, libraries: Libraries, a: Array, b: Array) -> tuple[Product, Case]:
    product, case = product_and_case(spec, spec.holding("f32", a), spec.holding("f32", b))
    enter_peers(case, product, libraries, "packed_b" in spec.options)
    return product, case


def integer_matmul(spec: Spec, libraries: Libraries) -> Case:
    """u8 times i8, with sums that f32 holds exactly."""
    a, b = (spec.holding(dtype, codes(shape, 8)) for dtype, shape in spec.tensors)
    _, case = case_in_floats(spec, libraries, a, b)
    out = spec.zeros("i32", case.expected.shape)
    is_packed = "packed_b" in spec.options
    case.enter("Tilery", spec.tilery_timer(libraries, [a, spec.packed(libraries, [b]) if is_packed else b, out]), out)
    enter_onednn(case, "oneDNN int8", Product(spec, a, b, out), libraries, is_packed)
    enter_onnx_node(case, "u8 i8", libraries, "MatMulInteger", [a, b, out])
    zeros = [np.array(zero, np.uint8) for zero in (0, 128)]
    enter_onnx_node(case, "u8 u8", libraries, "MatMulInteger", [a, b.view(np.uint8) ^ 128, *zeros, out])
    return case


def weights_matmul(spec: Spec, libraries: Libraries) -> Case:
    """f32 times packed N x K codes in groups, with scales in f16 and the middle code as zero."""
    dtype, (n, k) = spec.tensors[1]
    bits, group = int(dtype[1:]), int(spec.options["group"])
    b = codes((n, k // group, group), bits)
    scales = np.exp2(RANDOM.integers(-2, 1, (n, k // group)), dtype=np.float32)
    weights = (b - np.float32(spec.options["zero_b"])) * scales[..., None]
    product, case = case_in_floats(spec, libraries, spec.filled(*spec.tensors[0]), weights.reshape(n, k))
    rounds_a = spec.options.get("precision") == "i8"
    if rounds_a:
        case.tolerance = 0.01 * np.abs(case.expected).max()
    stored = b[..., ::2] | b[..., 1::2] << 4 if bits == 4 else b
    packed = spec.packed(libraries, [stored, spec.holding("f16", scales)])
    case.enter("Tilery", spec.tilery_timer(libraries, [product.a, packed, product.c]), product.c)
    attributes = {"K": k, "N": n, "bits": bits, "block_size": group, "accuracy_level": 4 if rounds_a else 0}
    arrays = [product.a, stored, scales, product.c]
    enter_onnx_node(case, "MatMulNBits", libraries, "MatMulNBits", arrays, domain="com.microsoft", **attributes)
    return case
