// oneDNN 3.
#include <dnnl.hpp>
#include <string>
#include <utility>
#include <vector>

#include "call.hpp"

namespace {

using dnnl::memory;
using Type = memory::data_type;
using Memories = std::vector<std::pair<int, memory>>;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

// Through the C entry point, which spares the C++ wrapper's allocation on each call.
Call* call_of(const dnnl::primitive& primitive, const Memories& memories) {
  std::vector<dnnl_exec_arg_t> args;
  for (const auto& [id, each] : memories) args.push_back({id, each.get()});
  return new Call([=, stream = dnnl::stream(engine()), kept = memories] {
    dnnl_primitive_execute(primitive.get(), stream.get(), static_cast<int>(args.size()), args.data());
  });
}

template <class Make>
Call* or_null(Make make) {
  try {
    return make();
  } catch (const dnnl::error&) {
    return nullptr;
  }
}

memory matrices(Type type, int64_t batch, int64_t rows, int64_t columns, int64_t transposed, void* data) {
  memory::dims shape = {rows, columns};
  memory::dims strides = transposed != 0 ? memory::dims{1, rows} : memory::dims{columns, 1};
  if (batch > 1) {
    shape.insert(shape.begin(), batch);
    strides.insert(strides.begin(), rows * columns);
  }
  return {{shape, type, strides}, engine(), data};
}

Call* matmul(const Gemm& g, bool reorders_weights, void* gelu_bias) {
  const bool is_integer = g.element_bytes == 1;
  const Type floats = g.element_bytes == 2 ? Type::bf16 : Type::f32;
  const memory a = matrices(is_integer ? Type::u8 : floats, g.batch, g.m, g.k, g.trans_a, g.a);
  memory b = matrices(is_integer ? Type::s8 : floats, g.batch, g.k, g.n, g.trans_b, g.b);
  const memory c = matrices(is_integer ? Type::s32 : floats, g.batch, g.m, g.n, 0, g.c);
  Memories memories = {{DNNL_ARG_SRC, a}, {DNNL_ARG_DST, c}};
  dnnl::post_ops after;
  if (g.beta != 0) after.append_sum();
  memory::desc bias;
  if (gelu_bias != nullptr) {
    bias = memories.emplace_back(DNNL_ARG_BIAS, matrices(floats, 1, 1, g.n, 0, gelu_bias)).second.get_desc();
    after.append_eltwise(dnnl::algorithm::eltwise_gelu_erf, 0, 0);
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(after);
  const memory::desc any_layout(b.get_desc().get_dims(), b.get_desc().get_data_type(), memory::format_tag::any);
  const dnnl::matmul::primitive_desc description(engine(), a.get_desc(), reorders_weights ? any_layout : b.get_desc(),
                                                 bias, c.get_desc(), attributes);
  // Its reference loops would take seconds.
  if (std::string(description.impl_info_str()).starts_with("ref")) return nullptr;
  if (reorders_weights) {
    memory reordered(description.weights_desc(), engine());
    dnnl::stream stream(engine());
    dnnl::reorder(b, reordered).execute(stream, b, reordered);
    stream.wait();
    b = reordered;
  }
  memories.emplace_back(DNNL_ARG_WEIGHTS, b);
  return call_of(dnnl::matmul(description), memories);
}

memory strided(int64_t element_bytes, int64_t rank, const int64_t* shape, const int64_t* strides, void* data) {
  auto type = Type::undef;
  if (element_bytes == 4) type = Type::f32;
  if (element_bytes == 2) type = Type::bf16;
  if (element_bytes == 1) type = Type::u8;
  return {{memory::dims(shape, shape + rank), type, memory::dims(strides, strides + rank)}, engine(), data};
}

}  // namespace

extern "C" {

const char* version() {
  static const std::string name = std::to_string(dnnl_version()->major) + "." + std::to_string(dnnl_version()->minor) +
                                  "." + std::to_string(dnnl_version()->patch);
  return name.c_str();
}

// With a bias, gelu follows too.
Call* make_matmul(const Gemm* g, int64_t reorders_weights, void* gelu_bias) {
  return g->element_bytes <= 4 ? or_null([&] { return matmul(*g, reorders_weights != 0, gelu_bias); }) : nullptr;
}

Call* make_reorder(int64_t element_bytes, int64_t rank, const int64_t* shape, const int64_t* from_strides,
                   const int64_t* to_strides, void* from, void* to) {
  return or_null([&] {
    const memory source = strided(element_bytes, rank, shape, from_strides, from);
    const memory target = strided(element_bytes, rank, shape, to_strides, to);
    return call_of(dnnl::reorder(source, target), {{DNNL_ARG_FROM, source}, {DNNL_ARG_TO, target}});
  });
}

// `shapes`, `strides` and `data` hold the inputs, then the output.
Call* make_concat(int64_t element_bytes, int64_t rank, int64_t inputs, int64_t axis, const int64_t* shapes,
                  const int64_t* strides, void** data) {
  return or_null([&] {
    const auto tensor = [&](int64_t i) {
      return strided(element_bytes, rank, shapes + i * rank, strides + i * rank, data[i]);
    };
    Memories memories = {{DNNL_ARG_DST, tensor(inputs)}};
    std::vector<memory::desc> sources;
    for (int i = 0; i < inputs; ++i)
      sources.push_back(memories.emplace_back(DNNL_ARG_MULTIPLE_SRC + i, tensor(i)).second.get_desc());
    return call_of(dnnl::concat({engine(), memories[0].second.get_desc(), static_cast<int>(axis), sources}), memories);
  });
}

}  // extern "C"
