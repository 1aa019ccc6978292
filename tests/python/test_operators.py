"""tilery.torch: the operators under autograd, torch.compile and torch.export, and converted models."""

from __future__ import annotations

import copy
import io
import os
import subprocess
import sys
import unittest

FULL = "TILERY_TEST_FULL" in os.environ
if FULL:
    import tilery.torch as tt
    import torch
    from torch.testing import assert_close

EINSUMS = {
    "bhqd,bhkd->bhqk": [(2, 1, 3, 4), (2, 3, 5, 4)],
    "...ij,jk,k": [(2, 3, 4), (4, 2), (2,)],
    "iji,k->j": [(3, 2, 3), (4,)],
    "...ij,...jk->ik": [(2, 3, 4), (2, 4, 2)],
    "ii->i": [(3, 3)],
    "ij,j->": [(2, 3), (1,)],
    ",i": [(), (0,)],
}
MATMULS = [((3, 4), (4, 2)), ((4,), (4,)), ((2, 1, 3, 4), (5, 4, 2)), ((4,), (2, 4, 3)), ((2, 3, 4), (4,))]


def random(shapes, dtype):
    return [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]


def small_model():
    shared = torch.nn.Linear(64, 64, bias=False)
    return torch.nn.Sequential(torch.nn.Linear(80, 64), torch.nn.SiLU(), shared, shared, torch.nn.Linear(64, 5))


@unittest.skipUnless(FULL, "only the full run installs PyTorch")
class Operators(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(0)

    def test_values_and_two_orders_of_gradients(self) -> None:
        cases = [("einsum", (equation,), shapes) for equation, shapes in EINSUMS.items()]
        cases += [("matmul", (), shapes) for shapes in MATMULS] + [("tensordot", (), [(2, 3, 4), (3, 4, 2)])]
        for name, first, shapes in cases:
            for dtype in (torch.float64, torch.complex128):
                with self.subTest(f"{name} {first} {shapes} {dtype}"):
                    tensors = random(shapes, dtype)

                    def call(*each, name=name, first=first):
                        return getattr(tt, name)(*first, *each)

                    assert_close(call(*tensors), getattr(torch, name)(*first, *tensors))
                    assert_close(call(*(each.detach().conj() for each in tensors)), call(*tensors).conj())
                    torch.autograd.gradcheck(call, tensors, fast_mode=True)
                    torch.autograd.gradgradcheck(call, tensors, fast_mode=True)

    def test_pytorchs_own_checks_of_an_operator(self) -> None:
        layer = tt.Linear(torch.nn.Linear(40, 5), "int4")
        ops = torch.ops.tilery
        torch.library.opcheck(ops.matmul, random(MATMULS[2], torch.float32))
        torch.library.opcheck(ops.einsum, ("...ij,jk,k", random(EINSUMS["...ij,jk,k"], torch.float32)))
        torch.library.opcheck(
            ops.linear, (*random([(2, 3, 40)], torch.float32), layer.packed, layer._description, layer.bias)
        )

    def test_compile_and_export_see_one_graph_for_any_number_of_rows(self) -> None:
        class Model(torch.nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.layers = tt.convert(small_model())

            def forward(self, x):
                y = self.layers(x)
                return tt.tensordot(tt.matmul(y.T, y), tt.einsum("ij,ik->jk", y, y), ([0], [-1]))

        model = Model()
        compiled = torch.compile(model, fullgraph=True, dynamic=True)
        program = torch.export.export(model, (torch.randn(4, 80),), dynamic_shapes=({0: torch.export.Dim("rows")},))
        self.assertIn("tilery.linear", str(program.graph))
        saved = io.BytesIO()
        torch.export.save(program, saved)
        for rows in (3, 7):
            (x,) = random([(rows, 80)], torch.float32)
            assert_close(torch.export.load(io.BytesIO(saved.getvalue())).module()(x), model(x))
            assert_close(*(torch.autograd.grad(each(x).sum(), x) for each in (compiled, model)))

    def test_what_cannot_be_computed_is_refused(self) -> None:
        a = torch.ones(2, 2)
        self.assertRaisesRegex(TypeError, "one float", tt.matmul, a, a.half())
        self.assertRaisesRegex(TypeError, "one float", tt.matmul, a.char(), a.char())
        self.assertRaisesRegex(ValueError, "repeats", tt.tensordot, a, a, ([0, 0], [0, 1]))
        self.assertRaisesRegex(NotImplementedError, "forward", torch.func.jvp, tt.matmul, (a, a), (a, a))
        self.assertEqual(tt.matmul(a.to("meta"), a.to("meta")).shape, (2, 2))

    def test_the_threads_are_pytorchs(self) -> None:
        script = """if True:
            import os, torch, tilery.torch
            a = torch.from_numpy(__import__("numpy").ones((150, 150), "f"))
            for count in (1, 3):
                torch.set_num_threads(count)
                before = len(os.listdir("/proc/self/task"))
                tilery.torch.matmul(a, a)
                print(len(os.listdir("/proc/self/task")) - before)"""
        environment = os.environ | {"TILERY_NUM_THREADS": "2"}
        self.assertEqual(subprocess.check_output([sys.executable, "-c", script], env=environment).split(), [b"0", b"2"])


@unittest.skipUnless(FULL, "only the full run installs PyTorch")
class Converted(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(0)

    def test_each_format_stays_near_the_model(self) -> None:
        for dtype in (torch.float32, torch.bfloat16):
            model, x = small_model().to(dtype), torch.randn(2, 9, 80, dtype=dtype)
            for weights, error in (("f32", 1e-5), (torch.bfloat16, 1e-2), ("int8", 3e-2), ("int4", 0.25)):
                converted = tt.convert(copy.deepcopy(model), weights=weights)
                self.assertIs(converted[2], converted[3])
                got, want = converted(x), model(x)
                self.assertEqual(got.dtype, dtype)
                self.assertLess((got - want).norm() / want.norm(), max(error, 2 * torch.finfo(dtype).eps))

    def test_gradients_are_those_of_the_packed_weights(self) -> None:
        layer = tt.Linear(torch.nn.Linear(600, 7), "int4")
        for shape in ((600,), (2, 3, 600)):
            (x,) = random([shape], torch.float32)
            results = layer(x), torch.nn.functional.linear(x, layer.weight, layer.bias)
            assert_close(*(torch.autograd.grad(each.sum(), (x, layer.bias)) for each in results))

    def test_a_state_dict_loads_into_a_model_converted_alike(self) -> None:
        first, second = (tt.convert(small_model(), "int8") for _ in range(2))
        second.load_state_dict(first.state_dict())
        x = torch.randn(80)
        assert_close(second(x), first(x), rtol=0, atol=0)

    def test_a_transformer_calls_its_converted_layers(self) -> None:
        model = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(32, 2, 64, batch_first=True), 2).eval()
        x = torch.randn(2, 5, 32)
        with torch.no_grad():
            want = model(x)
            self.assertIs(tt.convert(model), model)
            self.assertIsInstance(model.layers[1].linear2, tt.Linear)
            assert_close(model(x), want)

    def test_a_layer_that_does_more_stays_and_a_weight_follows_the_model(self) -> None:
        model = small_model()
        model[0].forward = lambda x: x[:64]
        model[2].register_full_backward_pre_hook(lambda *_: None)
        with torch.inference_mode():
            tt.convert(model)
        self.assertEqual([type(model[index]) for index in (0, 2, 4)], [torch.nn.Linear, torch.nn.Linear, tt.Linear])
        model(*random([(80,)], torch.float32)).sum().backward()
        self.assertEqual(model.half()[4].weight.dtype, torch.float16)

    def test_a_refusal_swaps_nothing(self) -> None:
        model = small_model()
        with torch.no_grad():
            model[4].weight[0, 0] = torch.nan
        self.assertRaisesRegex(ValueError, "finite", tt.convert, model, "int4")
        self.assertRaisesRegex(ValueError, "one of", tt.convert, model, "int3")
        self.assertIs(type(model[0]), torch.nn.Linear)
        self.assertRaisesRegex(ValueError, "device meta", tt.convert, small_model().to("meta"))

    def test_a_layer_names_a_dtype_that_it_does_not_take(self) -> None:
        layer = tt.Linear(torch.nn.Linear(4, 4))
        for dtype in (torch.float64, torch.int8):
            self.assertRaisesRegex(TypeError, f"not {dtype}", layer, torch.ones(4, dtype=dtype))
