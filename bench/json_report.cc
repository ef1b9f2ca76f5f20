#include "strew/bench/json_report.h"

#include <nlohmann/json.hpp>
#include <string>

namespace strew::bench {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const support::GpuProperties& gpu) {
  return {{"name", gpu.name},
          {"architecture", gpu.architecture},
          {"compute_capability", {{"major", gpu.major}, {"minor", gpu.minor}}},
          {"multiprocessors", gpu.multiprocessors},
          {"threads_per_multiprocessor", gpu.threads_per_multiprocessor},
          {"warp_size", gpu.warp_size},
          {"shared_bytes_per_block", gpu.shared_bytes_per_block},
          {"shared_bytes_per_multiprocessor", gpu.shared_bytes_per_multiprocessor},
          {"l2_bytes", gpu.l2_bytes}};
}

Json describe(const Result& result) {
  const Workload& w = result.workload;
  Json entry = {{"name", w.name},
                {"op", name_of(w.op)},
                {"updates", w.updates},
                {"width", w.width},
                {"dtype", name_of(w.dtype)},
                {"slots", w.slots},
                {"values", name_of(w.values)},
                {"layout", name_of(w.layout)}};
  if (w.op != Op::histogram) entry["law"] = w.law_name();
  if (w.index_file != nullptr) entry["index_file"] = w.index_file->path;
  entry["by_element"] = w.by_element;
  entry["scratch_bytes"] = result.scratch_bytes;
  entry["strategy"] = name_of(result.strategy);
  entry["floor_ms"] = result.floor_milliseconds;
  for (const Timing& timing : result.timings) {
    entry["timings"].push_back({{"name", timing.contender},
                                {"ms", timing.milliseconds},
                                {"matches_reference", timing.right}});
  }
  return entry;
}

// Returns the other facts that a cost model is fitted to. Every call of the sweep is a scatter
// along the first axis, with an i64 index, no `sorted` hint and no `exact`.
Json describe_for_fitting(const Result& result) {
  Json forced = Json::object();
  for (const Timing& timing : result.timings) {
    if (timing.forced != Strategy::automatic) forced[name_of(timing.forced)] = timing.milliseconds;
  }
  return {{"reduction", result.workload.op == Op::max ? "max" : "sum"},
          {"batch", 1},
          {"index_dtype", name_of(DType::i64)},
          {"declared_sorted", false},
          {"deterministic", false},
          {"forced_ms", forced}};
}

}  // namespace

void write_json(std::ostream& stream, const Report& report) {
  Json workloads = Json::array();
  for (const Result& result : report.results) {
    workloads.push_back(describe(result));
    if (report.is_sweep) workloads.back().update(describe_for_fitting(result));
  }
  const Json json = {{"device", report.device},
                     {"on_gpu", report.gpu.has_value()},
                     {"gpu", report.gpu ? describe(*report.gpu) : Json()},
                     {"read_gb_per_s", report.read_gb_per_s},
                     {"copy_gb_per_s", report.copy_gb_per_s},
                     {"runs", report.runs},
                     {"workloads", workloads}};
  // A file's name need not be UTF-8, and that must not cost the results of a long run.
  stream << json.dump(1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) << '\n';
}

}  // namespace strew::bench
