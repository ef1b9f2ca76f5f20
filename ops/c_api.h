/* Strew's ops in C, over DLPack tensors. This is the stable ABI of libstrew.so.
 * Each function does what the C++ one of the same name does.
 *
 * A struct of options starts with its own size, and zero is every other field's default:
 *
 *   strew_scatter_options options = {sizeof options};
 *
 * Later versions only add fields, so a program keeps working with a newer library. A null pointer
 * stands for the defaults, and for an optional tensor that is absent. */
#ifndef STREW_OPS_C_API_H_
#define STREW_OPS_C_API_H_

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C. */

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Enumerations travel as integers whose size does not depend on the compiler. No struct of options
 * ends in padding, so a field that is added later always changes its size. */

typedef int32_t strew_status;
enum {
  STREW_OK,
  STREW_INVALID_ARGUMENT,
  STREW_OUT_OF_RANGE,
  STREW_OUT_OF_MEMORY,
  STREW_UNIMPLEMENTED,
  STREW_DEVICE_ERROR
};
enum { STREW_SUM, STREW_MUL, STREW_MEAN, STREW_MIN, STREW_MAX, STREW_ASSIGN };
enum { STREW_BOUNDS_ERROR, STREW_BOUNDS_DROP, STREW_BOUNDS_WRAP, STREW_BOUNDS_CLIP };
enum {
  STREW_AUTOMATIC,
  STREW_DIRECT,
  STREW_PRIVATIZED,
  STREW_SEGMENTED,
  STREW_GROUPED,
  STREW_PARTITIONED
};
enum { STREW_FILL_NONE, STREW_FILL_REAL, STREW_FILL_INTEGER, STREW_FILL_IDENTITY };
enum {
  STREW_INDEX_TENSOR,
  STREW_INDEX_OFFSETS,
  STREW_INDEX_COORDINATES,
  STREW_INDEX_PLAN,
  STREW_INDEX_FAN_IN
};
enum { STREW_SIDE_SLOT, STREW_SIDE_SOURCE, STREW_SIDE_UPDATE };

/* Why this thread's last failed call failed. The text lasts until its next failure. */
const char* strew_last_error(void);

/* Contexts. */

typedef struct strew_context strew_context;

typedef struct {
  size_t size;
  int32_t device_type; /* kDLCPU (or 0), or for the current device kDLCUDA or kDLROCM. */
  void* stream;

  /* Scratch memory, aligned to 256 bytes; null on failure. On a GPU a block is given back while
   * kernels that use it are still queued, so its reuse must follow the stream's order. */
  void* allocator;
  void* (*allocate)(void* allocator, size_t bytes);
  void (*deallocate)(void* allocator, void* block, size_t bytes);

  /* CPU threads. `run` calls task(data, 0) to task(data, count - 1), and returns when all have.
   * Without it, the threads are Strew's own, and a `threads` that is not 0 limits them. */
  void* pool;
  int32_t threads;
  void (*run)(void* pool, int32_t count, void (*task)(void* data, int32_t number), void* data);
  size_t grain_bytes; /* The least work that is worth a task of `run`, or 0 for the default. */

  /* If not 0, bad data on a GPU is a device assert, as in PyTorch's kernels, and is never returned.
   */
  int64_t asserts;
} strew_context_options;

strew_status strew_context_create(const strew_context_options* options, strew_context** context);
void strew_context_destroy(strew_context* context);
strew_status strew_check(const strew_context* context);
strew_status strew_poll(const strew_context* context);

/* Indices and plans. */

typedef struct {
  int32_t form;
  const DLTensor* tensor; /* For a plan, its storage. A fan-in ignores it. */
  int64_t updates;        /* These two are for a plan, and for a fan-in of updates / slots. */
  int64_t slots;
} strew_index;

size_t strew_plan_bytes(int64_t updates, int64_t slots);

/* Builds a plan in `storage`, which is u8 or i32. It only enqueues work. */
strew_status strew_plan_build(const strew_context* context, const DLTensor* storage,
                              const DLTensor* index, int64_t slots, int32_t bounds);
strew_status strew_plan_from_offsets(const strew_context* context, const DLTensor* storage,
                                     const DLTensor* offsets, int64_t updates);

/* Scatters. */

typedef struct {
  size_t size;
  int32_t reduce;
  int32_t dim;
  int32_t bounds;
  int32_t sorted;
  int32_t strategy;
  int32_t exclude_self;
  int32_t skip_nan;
  int32_t saturate;
  int32_t fill;
  double fill_real;
  int64_t fill_integer;
  const DLTensor* positions;
  int32_t* chosen;
  const DLTensor* fallbacks;
  int64_t exact;
  const DLTensor* scales; /* For strew_gather_scatter only. */
} strew_scatter_options;

strew_status strew_scatter(const strew_context* context, const DLTensor* out, strew_index index,
                           const DLTensor* src, const strew_scatter_options* options);

typedef struct {
  const DLTensor* keys;
  const DLTensor* count;
} strew_distinct_keys;

typedef struct {
  size_t size;
  int64_t waits;
} strew_unique_options;

strew_status strew_unique(const strew_context* context, strew_distinct_keys distinct,
                          const DLTensor* ranks, const DLTensor* keys,
                          const strew_unique_options* options);
strew_status strew_scatter_unique(const strew_context* context, const DLTensor* out,
                                  strew_distinct_keys distinct, const DLTensor* keys,
                                  const DLTensor* src, const strew_scatter_options* options);

/* A `src_index` whose tensor is null is absent. */
strew_status strew_gather_scatter(const strew_context* context, const DLTensor* out,
                                  strew_index index, const DLTensor* src, strew_index src_index,
                                  const DLTensor* weights, const strew_scatter_options* options);

typedef struct {
  const DLTensor* by_slot;
  const DLTensor* by_source;
  const DLTensor* by_update;
} strew_message_factors;

typedef struct {
  size_t size;
  int32_t dim;
  int32_t bounds;
  strew_message_factors winners_of;
  int64_t exact;
  const DLTensor* relu_by_slot; /* These four are ContractOptions::rectified_by, or null. */
  const DLTensor* relu_by_source;
  double relu_slope;
  int64_t relu_takes_value;
} strew_contract_options;

strew_status strew_contract_messages(const strew_context* context, const DLTensor* out,
                                     int32_t side, strew_index index, strew_index src_index,
                                     strew_message_factors factors,
                                     const strew_contract_options* options);

typedef struct {
  size_t size;
  int32_t dim;
  int32_t bounds;
  int64_t out_is_new;
} strew_gather_options;

strew_status strew_gather(const strew_context* context, const DLTensor* out, strew_index index,
                          const DLTensor* src, const strew_gather_options* options);

typedef struct {
  size_t size;
  int32_t dim;
  int32_t bounds;
  int32_t sorted;
  int32_t logarithm;
  double fill;
  double correction;
  int64_t exact;
  int64_t skip_nan;
} strew_statistic_options;

strew_status strew_scatter_softmax(const strew_context* context, const DLTensor* out,
                                   strew_index index, const DLTensor* src, int64_t slots,
                                   const strew_statistic_options* options);
strew_status strew_scatter_logsumexp(const strew_context* context, const DLTensor* out,
                                     strew_index index, const DLTensor* src,
                                     const strew_statistic_options* options);
strew_status strew_scatter_var(const strew_context* context, const DLTensor* out, strew_index index,
                               const DLTensor* src, const strew_statistic_options* options);

/* Gradients. `of_out` and the tensors of the forward pass may be null where they are not needed. */

typedef struct {
  size_t size;
  int32_t reduce;
  int32_t dim;
  int32_t bounds;
  int32_t exclude_self;
  int32_t skip_nan;
  int32_t exact;
  const DLTensor* src;
  const DLTensor* result;
  const DLTensor* old;
} strew_scatter_gradient_options;

strew_status strew_scatter_gradients(const strew_context* context, const DLTensor* of_src,
                                     const DLTensor* of_out, const DLTensor* gradient,
                                     strew_index index,
                                     const strew_scatter_gradient_options* options);

/* A `src_index` whose tensor is null is absent. So may `of_weights` and `weights` be. */
strew_status strew_gather_scatter_gradients(const strew_context* context, const DLTensor* of_src,
                                            const DLTensor* of_weights, const DLTensor* of_out,
                                            const DLTensor* gradient, strew_index index,
                                            strew_index src_index, const DLTensor* weights,
                                            const strew_scatter_gradient_options* options);

strew_status strew_scatter_softmax_gradient(const strew_context* context, const DLTensor* of_src,
                                            const DLTensor* gradient, strew_index index,
                                            const DLTensor* result, int64_t slots,
                                            const strew_statistic_options* options);
strew_status strew_scatter_logsumexp_gradient(const strew_context* context, const DLTensor* of_src,
                                              const DLTensor* gradient, strew_index index,
                                              const DLTensor* src,
                                              const strew_statistic_options* options);
strew_status strew_scatter_var_gradient(const strew_context* context, const DLTensor* of_src,
                                        const DLTensor* gradient, strew_index index,
                                        const DLTensor* src,
                                        const strew_statistic_options* options);

/* Partial exact sums. `terms` is the dtype of the values that were added. */

/* The length of their last axis; 0 for a dtype that has none. */
int32_t strew_partial_words(DLDataType terms);

typedef struct {
  size_t size;
  int32_t dim;
  int32_t bounds;
  int32_t strategy;
  int32_t reserved; /* Zero. */
} strew_partial_add_options;

strew_status strew_partial_add(const strew_context* context, const DLTensor* sums,
                               strew_index index, const DLTensor* src,
                               const strew_partial_add_options* options);
strew_status strew_partial_merge(const strew_context* context, const DLTensor* sums,
                                 const DLTensor* other, DLDataType terms);

typedef struct {
  size_t size;
  int32_t reduce;
  int32_t saturate;
  double fill;
} strew_partial_round_options;

strew_status strew_partial_round(const strew_context* context, const DLTensor* out,
                                 const DLTensor* sums, DLDataType terms,
                                 const strew_partial_round_options* options);

/* Atomic updates in place. */

enum {
  STREW_FETCH_ADD,
  STREW_FETCH_SUB,
  STREW_FETCH_MUL,
  STREW_FETCH_DIV,
  STREW_FETCH_MOD,
  STREW_FETCH_AND,
  STREW_FETCH_OR,
  STREW_FETCH_XOR,
  STREW_FETCH_LSHIFT,
  STREW_FETCH_RSHIFT,
  STREW_FETCH_MIN,
  STREW_FETCH_MAX,
  STREW_COMPARE_EXCHANGE
};

typedef struct {
  size_t size;
  int32_t op;
  int32_t bounds;
  const DLTensor* expected;
} strew_fetch_options;

strew_status strew_fetch(const strew_context* context, const DLTensor* before,
                         const DLTensor* array, const DLTensor* coordinates,
                         const DLTensor* operands, const strew_fetch_options* options);
strew_status strew_fetch_element(void* before, void* element, DLDataType dtype, const void* operand,
                                 int32_t op, const void* expected);

/* Histograms. */

/* Explicit edges, or where they are null an even range. */
typedef struct {
  const DLTensor* edges;
  double low;
  double high;
} strew_bins;

/* BinRange's `dtype` and `edge_dtype`. One that has 0 bits is absent. */
typedef struct {
  DLDataType ends;
  DLDataType edges;
} strew_range_dtypes;

typedef struct {
  size_t size;
  int32_t strategy;
  int32_t bounds; /* For bincount, which has neither of the next three. */
  int32_t flow;
  int32_t has_axis;
  int32_t axis;
  const DLTensor* weights;
  int32_t* chosen;
  int64_t exact;
  const strew_range_dtypes* range_dtypes; /* For each axis of bins. */
} strew_histogram_options;

strew_status strew_histogram(const strew_context* context, const DLTensor* counts,
                             const DLTensor* samples, strew_bins bins,
                             const strew_histogram_options* options);
strew_status strew_histogramdd(const strew_context* context, const DLTensor* counts,
                               const DLTensor* points, const strew_bins* bins, int32_t axes,
                               const strew_histogram_options* options);
/* `columns` has a tensor of coordinates for each axis. */
strew_status strew_histogramdd_columns(const strew_context* context, const DLTensor* counts,
                                       const DLTensor* const* columns, const strew_bins* bins,
                                       int32_t axes, const strew_histogram_options* options);
strew_status strew_bincount(const strew_context* context, const DLTensor* counts,
                            const DLTensor* index, const strew_histogram_options* options);

/* `sizes` has the number of bins on each axis, less those for flow. */
strew_status strew_histogram_places(const strew_context* context, const DLTensor* places,
                                    const DLTensor* samples, const strew_bins* bins,
                                    const int64_t* sizes, int32_t axes,
                                    const strew_histogram_options* options);

/* Over the range of `samples`, or if that is null from `low` to `high`. */
strew_status strew_histogram_edges(const strew_context* context, const DLTensor* edges,
                                   const DLTensor* samples, double low, double high);
/* From `low` to `high`, whose dtype is `ends`. */
strew_status strew_histogram_range_edges(const strew_context* context, const DLTensor* edges,
                                         double low, double high, DLDataType ends);
strew_status strew_histogram_density(const strew_context* context, const DLTensor* out,
                                     const DLTensor* counts, const strew_bins* bins, int32_t axes,
                                     DLDataType samples);

strew_status strew_narrow_counts(const strew_context* context, const DLTensor* out,
                                 const DLTensor* counts);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, performance-enum-size) */

#endif /* STREW_OPS_C_API_H_ */
