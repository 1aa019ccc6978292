/* Tilery's C interface. Any function may be called from any number of threads at once, unless it changes an object
 * that another thread is using. A function that fails returns a status, and leaves the cause in tilery_last_error(). */
#ifndef TILERY_TILERY_H
#define TILERY_TILERY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TILERY_VERSION_MAJOR 0
#define TILERY_VERSION_MINOR 2
#define TILERY_VERSION_PATCH 0

#define TILERY_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C */

typedef enum tilery_status {
  TILERY_OK = 0,
  TILERY_ERROR_INVALID = 1,     /* a bad spec, problem, schedule or argument */
  TILERY_ERROR_UNAVAILABLE = 2, /* a right request that this host or build cannot serve */
  TILERY_ERROR_OUT_OF_MEMORY = 3,
  TILERY_ERROR_IO = 4,
  TILERY_ERROR_INTERNAL = 5 /* a fault in Tilery */
} tilery_status;

/* The cause of this thread's last failure. It lasts until the next one. */
TILERY_API const char* tilery_last_error(void);

/* The version of the library that is loaded, as "MAJOR.MINOR.PATCH". */
TILERY_API const char* tilery_version(void);

/* ---- Options: how to compile. NULL options, and NULL given to a setter, mean the defaults. ---- */

typedef struct tilery_options tilery_options;

TILERY_API tilery_status tilery_options_create(tilery_options** options);
TILERY_API void tilery_options_destroy(tilery_options* options);

/* "avx2", "avx512", "neon" or "interpreter". Default: TILERY_TARGET, or else the host's best. */
TILERY_API tilery_status tilery_options_set_target(tilery_options* options, const char* target);

/* Compiles for a typical chip of a family, such as "zen5" or "neoverse-v2", with the same code on every host. Unless a
 * target is set, this implies the family's best, whatever TILERY_TARGET says. Default: the host's CPU. */
TILERY_API tilery_status tilery_options_set_cpu(tilery_options* options, const char* cpu);

/* Reads a file of tuning records now; "" means none. Default: TILERY_TUNING. */
TILERY_API tilery_status tilery_options_set_tuning(tilery_options* options, const char* path);

/* The thread count that schedules are fitted to, that tilery_tune times with, and whose records apply; 0 is all cores.
 * Default: TILERY_NUM_THREADS. */
TILERY_API tilery_status tilery_options_set_tuning_threads(tilery_options* options, int threads);

/* A schedule, as tilery_kernel_schedule prints it, in place of the tuned or chosen one. */
TILERY_API tilery_status tilery_options_set_schedule(tilery_options* options, const char* schedule);

/* ---- Problems: what a spec says, without text. They borrow all that they point to. ---- */

typedef enum tilery_dtype {
  TILERY_F64,
  TILERY_F32,
  TILERY_F16,
  TILERY_BF16,
  TILERY_I8,
  TILERY_U8,
  TILERY_I16,
  TILERY_U16,
  TILERY_I32,
  TILERY_U32,
  TILERY_I64,
  TILERY_U64,
  TILERY_BOOL,
  TILERY_C64,
  TILERY_C128,
  TILERY_I4, /* for the B of a matmul or a pack, and its zeros; their strides count halves of bytes */
  TILERY_U4
} tilery_dtype;

typedef enum tilery_order { TILERY_ORDER_C, TILERY_ORDER_F } tilery_order;

typedef enum tilery_view_kind {
  TILERY_VIEW_PERMUTE,
  TILERY_VIEW_RESHAPE,
  TILERY_VIEW_RESHAPE_F,
  TILERY_VIEW_CONJ /* of rank 0: conjugates a complex input of a product or a pack */
} tilery_view_kind;

typedef struct tilery_view {
  tilery_view_kind kind;
  int rank;
  const int64_t* values; /* `rank` axes or extents */
} tilery_view;

#define TILERY_MAX_RANK 32
#define TILERY_RESULT_RANK (-1) /* as the rank of `out`: dense, in the result's shape */

/* In a shape, in strides or in a reshape: the problem's named size with this index. Its value comes with each call. */
#define TILERY_SIZE(index) (INT64_MIN + (index))

typedef struct tilery_size {
  const char* name; /* a C identifier */
  int64_t bound;    /* the largest value of an extent; 0 for the default, 2^31 - 1 */
} tilery_size;

typedef struct tilery_tensor {
  tilery_dtype dtype;
  int rank;
  const int64_t* shape;
  const int64_t* strides; /* in elements; NULL means dense, in `order` */
  tilery_order order;
  int view_count;
  const tilery_view* views; /* applied first to last */
} tilery_tensor;

typedef enum tilery_op {
  TILERY_OP_MATMUL,
  TILERY_OP_BATCHED_GEMM,
  TILERY_OP_BATCHED_GEMM_GRAD,
  TILERY_OP_TENSORDOT,
  TILERY_OP_EINSUM,
  TILERY_OP_PACK,
  TILERY_OP_COPY,
  TILERY_OP_PERMUTE,
  TILERY_OP_RESHAPE,
  TILERY_OP_CONCAT
} tilery_op;

typedef enum tilery_activation {
  TILERY_ACT_NONE,
  TILERY_ACT_RELU,
  TILERY_ACT_RELU6,
  TILERY_ACT_GELU,
  TILERY_ACT_SILU
} tilery_activation;

/* Where alpha or beta comes from: the problem, one number in `args`, or one for each item of a batch. */
typedef enum tilery_scalar_source { TILERY_CONSTANT, TILERY_ARG, TILERY_EACH } tilery_scalar_source;

#define TILERY_BATCH_ARG (-1) /* the count comes in `args` */
#define TILERY_END_OF_STEP (-1)
#define TILERY_MAX_PATH 1024

/* Start from an op's function below, then set the options that you want. One that does not apply is refused. */
typedef struct tilery_problem {
  size_t struct_size; /* lets a later library take this version of the struct */
  tilery_op op;
  const tilery_tensor* inputs;
  size_t input_count;
  const tilery_tensor*
      out; /* NULL: dense, row-major, of a complex or else the first input's dtype; for integers, i32 or f32 */
  const tilery_tensor* bias; /* or NULL */
  double alpha, beta;
  tilery_scalar_source alpha_source, beta_source;
  tilery_activation act;
  bool trans_a, trans_b, packed_b, reduce;
  int64_t batch;
  const char* equation;
  const int64_t* perm; /* NULL: the op's default */
  int perm_count;
  int axes_count;
  const int64_t *axes_a, *axes_b; /* both NULL: the last `axes_count` axes of A, and the first of B */
  const int64_t* shape;
  int shape_count;
  tilery_order order;
  int64_t axis;
  const tilery_tensor *mul, *add; /* or NULL: out = act(alpha * product + beta * out + bias) * mul + add */
  const tilery_size* sizes; /* in the order in which the tensors first use them, which is also that of their values */
  size_t size_count;
  /* An integer input stands for (code - zero) * scale. Each tensor may be NULL. */
  const tilery_tensor *scale_a, *zero_a, *scale_b, *zero_b;
  int zero_code_a, zero_code_b; /* a zero that is one number */
  int64_t group;                /* the steps of K that share B's scale and zero; 0 for all */
  tilery_dtype precision;       /* how far the factors may be narrowed: TILERY_F32, TILERY_BF16 or TILERY_I8 */
  double alpha_imag, beta_imag; /* the imaginary parts, in a complex product */
  /* An einsum's order, or NULL. A step lists places among the operands that are left, and ends in TILERY_END_OF_STEP;
   * its result goes to the end of that list, as in numpy.einsum_path. */
  const int64_t* path;
  int path_count; /* of all its numbers */
} tilery_problem;

static inline tilery_problem tilery_problem_of(tilery_op op, const tilery_tensor* inputs, size_t input_count) {
  tilery_problem problem; /* field by field: GCC clears a struct this large with an instruction that takes 25 ns */
  problem.struct_size = sizeof problem;
  problem.op = op;
  problem.inputs = inputs;
  problem.input_count = input_count;
  problem.out = problem.bias = problem.mul = problem.add = NULL;
  problem.alpha = 1;
  problem.beta = 0;
  problem.alpha_source = problem.beta_source = TILERY_CONSTANT;
  problem.act = TILERY_ACT_NONE;
  problem.trans_a = problem.trans_b = problem.packed_b = problem.reduce = false;
  problem.batch = problem.axis = 0;
  problem.equation = NULL;
  problem.perm = problem.axes_a = problem.axes_b = problem.shape = NULL;
  problem.perm_count = problem.axes_count = problem.shape_count = 0;
  problem.sizes = NULL;
  problem.size_count = 0;
  problem.scale_a = problem.zero_a = problem.scale_b = problem.zero_b = NULL;
  problem.zero_code_a = problem.zero_code_b = 0;
  problem.group = 0;
  problem.precision = TILERY_F32;
  problem.alpha_imag = problem.beta_imag = 0;
  problem.path = NULL;
  problem.path_count = 0;
  problem.order = TILERY_ORDER_C;
  return problem;
}

static inline tilery_problem tilery_matmul(const tilery_tensor a_b[2]) {
  return tilery_problem_of(TILERY_OP_MATMUL, a_b, 2);
}

static inline tilery_problem tilery_batched_gemm(const tilery_tensor a_b[2], int64_t batch) {
  tilery_problem problem = tilery_problem_of(TILERY_OP_BATCHED_GEMM, a_b, 2);
  problem.batch = batch;
  return problem;
}

static inline tilery_problem tilery_batched_gemm_grad(const tilery_tensor a_b_dc[3], int64_t batch) {
  tilery_problem problem = tilery_problem_of(TILERY_OP_BATCHED_GEMM_GRAD, a_b_dc, 3);
  problem.batch = batch;
  return problem;
}

static inline tilery_problem tilery_tensordot(const tilery_tensor a_b[2], int axes_count, const int64_t* axes_a,
                                              const int64_t* axes_b) {
  tilery_problem problem = tilery_problem_of(TILERY_OP_TENSORDOT, a_b, 2);
  problem.axes_count = axes_count;
  problem.axes_a = axes_a;
  problem.axes_b = axes_b;
  return problem;
}

static inline tilery_problem tilery_einsum(const char* equation, const tilery_tensor* inputs, size_t input_count) {
  tilery_problem problem = tilery_problem_of(TILERY_OP_EINSUM, inputs, input_count);
  problem.equation = equation;
  return problem;
}

static inline tilery_problem tilery_pack(const tilery_tensor* b) { return tilery_problem_of(TILERY_OP_PACK, b, 1); }

static inline tilery_problem tilery_copy(const tilery_tensor* x) { return tilery_problem_of(TILERY_OP_COPY, x, 1); }

static inline tilery_problem tilery_permute(const tilery_tensor* x, int perm_count, const int64_t* perm) {
  tilery_problem problem = tilery_problem_of(TILERY_OP_PERMUTE, x, 1);
  problem.perm_count = perm_count;
  problem.perm = perm;
  return problem;
}

static inline tilery_problem tilery_reshape(const tilery_tensor* x, int shape_count, const int64_t* shape) {
  tilery_problem problem = tilery_problem_of(TILERY_OP_RESHAPE, x, 1);
  problem.shape_count = shape_count;
  problem.shape = shape;
  return problem;
}

static inline tilery_problem tilery_concat(const tilery_tensor* inputs, size_t input_count, int64_t axis) {
  tilery_problem problem = tilery_problem_of(TILERY_OP_CONCAT, inputs, input_count);
  problem.axis = axis;
  return problem;
}

/* What an op yields: one item for a batch, dA for the gradient, and a vector of bytes for `pack`.
 * An extent that depends on named sizes is a TILERY_SIZE, past the problem's own if it is a sum; `bytes` is then 0. */
typedef struct tilery_result {
  tilery_dtype dtype;
  int rank;
  int64_t shape[TILERY_MAX_RANK];
  size_t bytes; /* of its elements */
} tilery_result;

/* These check the problem, but compile nothing. */
TILERY_API tilery_status tilery_infer(const char* spec, tilery_result* result);
TILERY_API tilery_status tilery_infer_problem(const tilery_problem* problem, tilery_result* result);
/* The order in which an einsum would be contracted, in the form of `path`. */
TILERY_API tilery_status tilery_infer_path(const tilery_problem* problem, int64_t path[TILERY_MAX_PATH], int* count);

/* ---- Kernels. Compiling is cached. Each success needs one release; after a failure *kernel is NULL. ---- */

typedef struct tilery_kernel tilery_kernel;

TILERY_API tilery_status tilery_compile(const char* spec, const tilery_options* options, tilery_kernel** kernel);
TILERY_API tilery_status tilery_compile_problem(const tilery_problem* problem, const tilery_options* options,
                                                tilery_kernel** kernel);
TILERY_API void tilery_retain(tilery_kernel* kernel); /* needs one more release */
TILERY_API void tilery_release(tilery_kernel* kernel);

/* `args` holds addresses, leaving out what the problem lacks: each input, the batch's count, bias, mul, add, alpha,
 * beta, the output, then an array with an int64_t for each named size. Null addresses, overlaps and sizes out of range
 * are refused. Threads: TILERY_NUM_THREADS, or else one. */
TILERY_API tilery_status tilery_run(const tilery_kernel* kernel, void* const* args);

/* The machine code itself: no checks, one thread. It lives while the kernel is held. NULL for the interpreter. */
typedef void (*tilery_function)(void* const* args, void* workspace);
TILERY_API tilery_function tilery_kernel_function(const tilery_kernel* kernel);

/* The bytes that the function needs, at an address that is a multiple of 64. */
TILERY_API size_t tilery_kernel_workspace_size(const tilery_kernel* kernel);

/* What these point to lives while the kernel is held. They return NULL for a NULL kernel, or if memory runs out. */
TILERY_API const char* tilery_kernel_spec(const tilery_kernel* kernel); /* canonical */
TILERY_API const char* tilery_kernel_target(const tilery_kernel* kernel);
TILERY_API const char* tilery_kernel_schedule(const tilery_kernel* kernel);
TILERY_API const tilery_result* tilery_kernel_result(const tilery_kernel* kernel);

TILERY_API size_t tilery_kernel_code_size(const tilery_kernel* kernel);
TILERY_API double tilery_kernel_compile_seconds(const tilery_kernel* kernel);
/* The names of the sizes, in the order of their values. NULL past the last. */
TILERY_API const char* tilery_kernel_size_name(const tilery_kernel* kernel, size_t index);

/* The result of a call with these values of the named sizes. */
TILERY_API tilery_status tilery_kernel_result_at(const tilery_kernel* kernel, const int64_t* sizes,
                                                 tilery_result* result);

/* Not in the order of `args`. Later releases may add roles, for options that this one lacks. */
typedef enum tilery_role {
  TILERY_ROLE_INPUT,
  TILERY_ROLE_COUNT,
  TILERY_ROLE_BIAS,
  TILERY_ROLE_ALPHA,
  TILERY_ROLE_BETA,
  TILERY_ROLE_OUTPUT,
  TILERY_ROLE_MUL,
  TILERY_ROLE_ADD,
  TILERY_ROLE_SIZES,
  TILERY_ROLE_SCALE_A,
  TILERY_ROLE_ZERO_A,
  TILERY_ROLE_SCALE_B,
  TILERY_ROLE_ZERO_B
} tilery_role;

/* What one address in `args` must point to. */
typedef struct tilery_argument {
  tilery_role role;
  /* As it lies in memory: no views, and strides given unless it is dense and its shape has a name. A number has rank 0;
   * packed B is bytes. */
  tilery_tensor tensor;
  bool indirect; /* an array of `items` addresses of such tensors; otherwise `items` of them in a row */
  int64_t items; /* 1, the batch's count, or TILERY_BATCH_ARG */
} tilery_argument;

TILERY_API size_t tilery_kernel_argument_count(const tilery_kernel* kernel);
TILERY_API const tilery_argument* tilery_kernel_argument(const tilery_kernel* kernel, size_t index); /* or NULL */

/* ---- Contexts: where to run. A new one has one thread; a NULL one acts as tilery_run does. ---- */

typedef struct tilery_context tilery_context;

TILERY_API tilery_status tilery_context_create(tilery_context** context);
TILERY_API void tilery_context_destroy(tilery_context* context);

/* At most this many threads: the caller's, and the built-in pool's. 0 is all the cores that the process may use. */
TILERY_API tilery_status tilery_context_set_threads(tilery_context* context, int threads);

/* Must call task(data, i) once for each i below `count`, in any order and on any threads, and return when all have. */
typedef void (*tilery_task)(void* data, size_t index);
typedef void (*tilery_parallel_for)(void* executor, tilery_task task, void* data, size_t count);

/* Your own threads in place of the pool's; `count` never exceeds `threads`. */
TILERY_API tilery_status tilery_context_set_executor(tilery_context* context, tilery_parallel_for parallel_for,
                                                     void* executor, int threads);

/* Your own memory, at a multiple of 64, for one run at a time. NULL: the calling thread's own, which Tilery keeps. */
TILERY_API tilery_status tilery_context_set_workspace(tilery_context* context, void* workspace, size_t bytes);

/* The bytes that the kernel needs with this context's threads. */
TILERY_API size_t tilery_context_workspace_size(const tilery_context* context, const tilery_kernel* kernel);

TILERY_API tilery_status tilery_run_with(const tilery_kernel* kernel, void* const* args, tilery_context* context);

/* Runs a problem at once, for programs that keep no kernels. `args` is as for tilery_run. A small problem runs on a
 * kernel with named sizes that serves all of its kind, so a new shape costs no compile. The same call always gives the
 * same bits, though not those of tilery_compile's kernel. Calling threads do not slow each other. */
TILERY_API tilery_status tilery_run_problem(const tilery_problem* problem, const tilery_options* options,
                                            void* const* args, tilery_context* context);

/* Gives the workspace that Tilery keeps for the calling thread back to the system, and returns its bytes. The next run
 * that needs one makes it again. It also lets go of the kernels that tilery_run_problem holds for this thread. */
TILERY_API size_t tilery_free_thread_workspace(void);

/* ---- The process's kernel cache ---- */

/* Evicts down to this many bytes, but never a kernel that is held. Default: TILERY_CACHE_BYTES, or else 64 MiB. */
TILERY_API tilery_status tilery_cache_set_budget(size_t bytes);

typedef enum tilery_cache_counter {
  TILERY_CACHE_HITS,
  TILERY_CACHE_MISSES,
  TILERY_CACHE_EVICTIONS,
  TILERY_CACHE_KERNELS,
  TILERY_CACHE_BYTES,
  TILERY_CACHE_BUDGET
} tilery_cache_counter;

TILERY_API uint64_t tilery_cache_read(tilery_cache_counter counter);

/* ---- Tools ---- */

typedef enum tilery_stage {
  TILERY_STAGE_NEST,
  TILERY_STAGE_SCHEDULE,
  TILERY_STAGE_VECTOR,
  TILERY_STAGE_LLVM,
  TILERY_STAGE_ASM
} tilery_stage;

/* A stage as text, for any target on any host. Give *text to tilery_free. */
TILERY_API tilery_status tilery_dump(const char* spec, const tilery_options* options, tilery_stage stage, char** text);
TILERY_API tilery_status tilery_kernel_dump(const tilery_kernel* kernel, tilery_stage stage, char** text);
TILERY_API void tilery_free(char* text);

/* Why the kernel has its schedule, and how it would divide among so many threads (0 is all cores): as text for people,
 * or as JSON. Give *text to tilery_free. */
TILERY_API tilery_status tilery_kernel_explain(const tilery_kernel* kernel, int threads, bool json, char** text);

/* Searches schedules for about `seconds`, and adds the best to the file of records at `path`. `speedup`, if not NULL,
 * gets the default's time over the best's. A spec with names ends in their values, as in `# sizes: m=1 | m=64`. */
TILERY_API tilery_status tilery_tune(const char* spec, const tilery_options* options, const char* path, double seconds,
                                     double* speedup);

/* Writes NAME.o and NAME.h for any target. `specs` is one spec, or several lines as in a workload file. */
TILERY_API tilery_status tilery_emit(const char* specs, const tilery_options* options, const char* name,
                                     const char* directory);

/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
