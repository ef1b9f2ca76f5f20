#include "strew/ops/c/arguments.h"

#include <string>

#include "strew/ops/abi/dlpack_dtypes.h"

namespace strew::detail {
namespace {

// Pinned and managed memory serve the host too. An AMD GPU's atomics on host memory may be lost.
bool can_use(DLDevice context, DLDevice memory) {
  const DLDeviceType type = memory.device_type;
  if (type == kDLCUDAHost || type == kDLCUDAManaged) return context.device_type != kDLROCM;
  if (type == kDLROCMHost) return context.device_type == kDLCPU;
  return type == context.device_type && (type == kDLCPU || memory.device_id == context.device_id);
}

std::string name_of(DLDevice device) {
  switch (device.device_type) {
    case kDLCPU: return "the CPU";
    case kDLCUDA: return "CUDA device " + std::to_string(device.device_id);
    case kDLROCM: return "ROCm device " + std::to_string(device.device_id);
    case kDLROCMHost: return "the host, pinned by ROCm";
    default: return "DLPack device type " + std::to_string(device.device_type);
  }
}

}  // namespace

std::optional<DType> dtype_from(DLDataType type) {
  for (const auto& [code, dtype] : kDlpackDtypes) {
    if (type.code == code && type.bits == 8 * size_of(dtype) && type.lanes == 1) return dtype;
  }
  return std::nullopt;
}

DType CArguments::dtype(const char* name, DLDataType type) {
  if (const std::optional<DType> dtype = dtype_from(type)) return *dtype;
  refuse(name, " has a dtype that Strew lacks: DLPack code ", int{type.code}, " with ",
         int{type.bits}, " bits and ", type.lanes, " lanes");
  return {};
}

View CArguments::tensor(const char* name, const DLTensor* tensor) {
  View view;
  if (tensor == nullptr) {
    refuse(name, " is null");
  } else if (tensor->ndim < 0 || tensor->ndim > kMaxRank) {
    refuse(name, " has rank ", tensor->ndim, ", outside 0 to ", kMaxRank);
  } else if (tensor->ndim > 0 && tensor->shape == nullptr) {
    refuse(name, " has no shape");
  } else if (!can_use(device_, tensor->device)) {
    refuse(name, " is on ", name_of(tensor->device), ", but the call is on ", name_of(device_));
  } else {
    view.data =
        tensor->data != nullptr ? static_cast<char*>(tensor->data) + tensor->byte_offset : nullptr;
    view.dtype = dtype(name, tensor->dtype);
    view.rank = tensor->ndim;
    std::copy_n(tensor->shape, view.rank, view.shape.begin());
    view.set_packed_strides();
    if (tensor->strides != nullptr) std::copy_n(tensor->strides, view.rank, view.strides.begin());
  }
  return view;
}

std::optional<View> CArguments::optional(const char* name, const DLTensor* tensor) {
  return tensor != nullptr ? std::optional(this->tensor(name, tensor)) : std::nullopt;
}

Index CArguments::index(const Context& context, const strew_index& index, const char* name) {
  const Index::Form form = choice("index form", index.form, Index::Form::fan_in);
  const View entries = form != Index::Form::fan_in ? tensor(name, index.tensor) : View{};
  switch (form) {
    case Index::Form::fan_in:
      return Index::fan_in(index.slots > 0 ? index.updates / index.slots : 0);
    case Index::Form::offsets: return Index::offsets(entries);
    case Index::Form::coordinates: return Index::coordinates(entries);
    case Index::Form::plan:
      return plans_.emplace_back(Plan::in_storage(context, entries, index.updates, index.slots));
    case Index::Form::tensor: break;
  }
  return entries;
}

BinRange CArguments::range(double low, double high, strew_range_dtypes dtypes) {
  BinRange range{low, high};
  if (dtypes.ends.bits != 0) range.dtype = dtype("the range", dtypes.ends);
  if (dtypes.edges.bits != 0) range.edge_dtype = dtype("edges", dtypes.edges);
  return range;
}

Bins CArguments::axis_bins(const strew_bins& bins, const strew_range_dtypes* dtypes) {
  if (bins.edges != nullptr) return tensor("edges", bins.edges);
  return range(bins.low, bins.high, dtypes != nullptr ? *dtypes : strew_range_dtypes{});
}

std::vector<Bins> CArguments::bins(const strew_bins* bins, std::int32_t axes,
                                   const strew_range_dtypes* dtypes) {
  std::vector<Bins> all;
  if (bins == nullptr || axes < 1 || axes > kMaxRank)
    refuse("there must be 1 to ", kMaxRank, " axes of bins");
  for (std::int32_t axis = 0; status_.ok() && axis < axes; ++axis)
    all.push_back(axis_bins(bins[axis], dtypes != nullptr ? dtypes + axis : nullptr));
  return all;
}

}  // namespace strew::detail
