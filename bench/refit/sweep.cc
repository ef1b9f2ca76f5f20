#include "strew/bench/refit/sweep.h"

#include <cstdint>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

namespace strew::refit {
namespace {

using Json = nlohmann::json;

DType dtype_named(const std::string& name) {
  for (int code = 0; code <= UINT8_MAX; ++code) {
    const auto dtype = static_cast<DType>(code);
    if (detail::has_strategies(dtype) && name == name_of(dtype)) return dtype;
  }
  throw std::invalid_argument("it has a shape of the dtype " + name + ", which has no kernels");
}

std::int64_t size_at(const Json& object, const char* key) {
  const double size = object.at(key);
  if (size < 1 || size > INT32_MAX)
    throw std::invalid_argument(std::string("it has a ") + key + " field outside 1 to 2^31");
  return static_cast<std::int64_t>(size);
}

double time_at(const Json& times, Strategy strategy) {
  const double time = times.at(name_of(strategy));
  if (time < 1e-6) throw std::invalid_argument("it has a time under a nanosecond");
  return time;
}

detail::gpu::Properties card_from(const Json& gpu) {
  detail::gpu::Properties card;
  card.name = gpu.at("name");
  card.architecture = gpu.at("architecture");
  card.multiprocessors = static_cast<int>(size_at(gpu, "multiprocessors"));
  card.threads_per_multiprocessor = static_cast<int>(size_at(gpu, "threads_per_multiprocessor"));
  card.shared_bytes_per_block = size_at(gpu, "shared_bytes_per_block");
  card.l2_bytes = size_at(gpu, "l2_bytes");
  card.has_vector_atomics =
      card.architecture.rfind("sm_", 0) == 0 && gpu.at("compute_capability").at("major") >= 9;
  card.tuning = detail::gpu::tuning_for(card.architecture);
  return card;
}

Shape shape_from(const Json& workload) {
  alignas(detail::kVectorBytes) static constexpr char kAligned[detail::kVectorBytes] = {};
  Shape shape;
  detail::Problem& problem = shape.problem;
  problem.fold = workload.at("reduction") == "max" ? detail::Fold::max : detail::Fold::sum;
  problem.dtype = dtype_named(workload.at("dtype"));
  problem.updates = size_at(workload, "updates");
  problem.width = size_at(workload, "width");
  problem.slots = static_cast<detail::Slot>(size_at(workload, "slots"));
  problem.values.row_stride = problem.out.row_stride = problem.width;
  if (workload.at("layout") == "misaligned")
    problem.values.data = kAligned + size_of(problem.dtype);
  if (workload.at("layout") == "transposed" && problem.width > 1)
    problem.source = detail::Columns{problem.updates};

  // Forcing `segmented` says that the index is sorted, which the automatic choice is not told.
  const Json& times = workload.at("forced_ms");
  for (const Strategy strategy :
       {Strategy::direct, Strategy::privatized, Strategy::grouped, Strategy::partitioned}) {
    if (times.contains(name_of(strategy))) shape.milliseconds[strategy] = time_at(times, strategy);
  }
  return shape;
}

}  // namespace

Sweep read_sweep(std::istream& json) {
  const Json report = Json::parse(json);
  if (report.at("gpu").is_null()) throw std::invalid_argument("it was not measured on a GPU");
  Sweep sweep{card_from(report.at("gpu")), {}};
  for (const Json& workload : report.at("workloads")) {
    const Shape shape = shape_from(workload);
    if (shape.milliseconds.size() > 1) sweep.shapes.push_back(shape);
  }
  if (sweep.shapes.empty()) throw std::invalid_argument("it has no shapes");
  return sweep;
}

}  // namespace strew::refit
