// strew._abi: the enumerations, limits, dtypes and plan layout that Python shares with the ops.
//
// `import strew` loads this module but not strew._native. That one loads the system's libstdc++,
// and a framework that is imported later may need to bring a newer one.
#include <Python.h>

#include <cstdint>

#include "strew/ops/abi/dlpack_dtypes.h"
#include "strew/ops/abi/plan_layout.h"
#include "strew/ops/abi/widening.h"
#include "strew/ops/c_api.h"
#include "strew/python/native/spec.h"

namespace strew::python {
namespace {

// Python holds a plan as int32 words. Its size grows by a fixed step for each block of updates, so
// Python can compute it from a size that is only a symbol, as it is under torch.compile.
constexpr std::int64_t kWordBytes = 4;
constexpr std::int64_t kBlock = detail::kPlanAlignment / kWordBytes;

constexpr std::int64_t index_start(std::int64_t updates) {
  return detail::plan_index_offset(updates) / kWordBytes;
}
constexpr std::int64_t plan_words(std::int64_t updates) {
  return detail::plan_bytes(updates, kWordBytes) / kWordBytes;
}

constexpr bool grows_by_blocks(std::int64_t (*words)(std::int64_t)) {
  for (std::int64_t updates = 0; updates <= 1024; ++updates) {
    if (words(updates) != words(0) + detail::ceil_div(updates, kBlock) * (words(1) - words(0)))
      return false;
  }
  return true;
}
static_assert(grows_by_blocks(index_start) && grows_by_blocks(plan_words) &&
                  index_start(0) == plan_words(0),
              "the plan's layout no longer fits the formulas in strew/_kernels.py");

struct Constant {
  const char* name;
  std::int64_t value;
};

// Python's name for a constant of the C API lacks the prefix.
#define STREW_CONSTANT(name) {#name, STREW_##name}

constexpr Constant kConstants[] = {
    STREW_CONSTANT(SUM),
    STREW_CONSTANT(MUL),
    STREW_CONSTANT(MEAN),
    STREW_CONSTANT(MIN),
    STREW_CONSTANT(MAX),
    STREW_CONSTANT(ASSIGN),
    STREW_CONSTANT(BOUNDS_ERROR),
    STREW_CONSTANT(BOUNDS_DROP),
    STREW_CONSTANT(BOUNDS_WRAP),
    STREW_CONSTANT(BOUNDS_CLIP),
    STREW_CONSTANT(AUTOMATIC),
    STREW_CONSTANT(DIRECT),
    STREW_CONSTANT(PRIVATIZED),
    STREW_CONSTANT(SEGMENTED),
    STREW_CONSTANT(GROUPED),
    STREW_CONSTANT(PARTITIONED),
    STREW_CONSTANT(FILL_NONE),
    STREW_CONSTANT(FILL_REAL),
    STREW_CONSTANT(FILL_INTEGER),
    STREW_CONSTANT(FILL_IDENTITY),
    STREW_CONSTANT(INDEX_TENSOR),
    STREW_CONSTANT(INDEX_OFFSETS),
    STREW_CONSTANT(INDEX_COORDINATES),
    STREW_CONSTANT(INDEX_PLAN),
    STREW_CONSTANT(INDEX_FAN_IN),
    STREW_CONSTANT(SIDE_SLOT),
    STREW_CONSTANT(SIDE_SOURCE),
    STREW_CONSTANT(SIDE_UPDATE),
    STREW_CONSTANT(FETCH_ADD),
    STREW_CONSTANT(FETCH_SUB),
    STREW_CONSTANT(FETCH_MUL),
    STREW_CONSTANT(FETCH_DIV),
    STREW_CONSTANT(FETCH_MOD),
    STREW_CONSTANT(FETCH_AND),
    STREW_CONSTANT(FETCH_OR),
    STREW_CONSTANT(FETCH_XOR),
    STREW_CONSTANT(FETCH_LSHIFT),
    STREW_CONSTANT(FETCH_RSHIFT),
    STREW_CONSTANT(FETCH_MIN),
    STREW_CONSTANT(FETCH_MAX),
    STREW_CONSTANT(COMPARE_EXCHANGE),
    {"SOFTMAX", static_cast<int>(Statistic::softmax)},
    {"LOG_SOFTMAX", static_cast<int>(Statistic::log_softmax)},
    {"LOGSUMEXP", static_cast<int>(Statistic::logsumexp)},
    {"VARIANCE", static_cast<int>(Statistic::variance)},
    {"MAX_RANK", kMaxRank},
    {"MAX_SLOTS", detail::kMaxSlots},
    {"PLAN_BLOCK_UPDATES", kBlock},
    {"PLAN_HEADER_WORDS", plan_words(0)},
    {"PLAN_BLOCK_GROUP_WORDS", index_start(1) - index_start(0)},
    {"PLAN_BLOCK_WORDS", plan_words(1) - plan_words(0)},
};

#undef STREW_CONSTANT

// The name that NumPy, PyTorch and JAX all give a dtype.
PyObject* python_name(DLDataTypeCode code, DType dtype) {
  const int bits = 8 * static_cast<int>(size_of(dtype));
  switch (code) {
    case kDLInt: return PyUnicode_FromFormat("int%d", bits);
    case kDLUInt: return PyUnicode_FromFormat("uint%d", bits);
    case kDLFloat: return PyUnicode_FromFormat("float%d", bits);
    case kDLBfloat: return PyUnicode_FromFormat("bfloat%d", bits);
    case kDLComplex: return PyUnicode_FromFormat("complex%d", bits);
    case kDLBool: return PyUnicode_FromString("bool");
    case kDLFloat8_e4m3fn: return PyUnicode_FromString("float8_e4m3fn");
    case kDLFloat8_e4m3fnuz: return PyUnicode_FromString("float8_e4m3fnuz");
    case kDLFloat8_e5m2: return PyUnicode_FromString("float8_e5m2");
    case kDLFloat8_e5m2fnuz: return PyUnicode_FromString("float8_e5m2fnuz");
    default: return PyErr_Format(PyExc_ImportError, "%s has no name in Python", name_of(dtype));
  }
}

// Adds a new reference to a list, and gives both up on failure. Either may be null already.
void append(PyObject*& list, PyObject* item) {
  if (list != nullptr && (item == nullptr || PyList_Append(list, item) != 0)) Py_CLEAR(list);
  Py_XDECREF(item);
}

PyObject* describe(DLDataTypeCode code, DType dtype) {
  PyObject* wider = PyList_New(0);
  for (const auto& [other_code, other] : detail::kDlpackDtypes) {
    if (detail::widens_to(dtype, other)) append(wider, python_name(other_code, other));
  }
  const auto bits = static_cast<std::uint8_t>(8 * size_of(dtype));
  const auto flag = [](bool value) { return value ? Py_True : Py_False; };
  return Py_BuildValue("{sN sO sO sO si si sN}", "name", python_name(code, dtype), "is_integer",
                       flag(detail::is_integer(dtype)), "is_complex",
                       flag(detail::is_complex(dtype)), "is_signed",
                       flag(!detail::is_unsigned(dtype)), "bits", int{bits}, "dlpack",
                       pack_dtype({static_cast<std::uint8_t>(code), bits, 1}), "widens_to", wider);
}

// Gives up the reference to `value`, which is null if making it failed.
bool add(PyObject* module, const char* name, PyObject* value) {
  const int status = PyModule_AddObjectRef(module, name, value);
  Py_XDECREF(value);
  return status == 0;
}

int fill_module(PyObject* module) {
  for (const auto& [name, value] : kConstants) {
    if (!add(module, name, PyLong_FromLongLong(value))) return -1;
  }
  PyObject* dtypes = PyList_New(0);
  for (const auto& [code, dtype] : detail::kDlpackDtypes) append(dtypes, describe(code, dtype));
  if (!add(module, "DTYPES", dtypes)) return -1;

  PyObject* fields = PyList_New(0);
  for (const auto name : kResultFields)
    append(fields, PyUnicode_FromStringAndSize(name.data(), static_cast<Py_ssize_t>(name.size())));
  return add(module, "RESULT_FIELDS", fields) ? 0 : -1;
}

PyModuleDef_Slot slots[] = {{Py_mod_exec, reinterpret_cast<void*>(fill_module)}, {}};
PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "strew._abi", nullptr, 0, nullptr, slots, nullptr, nullptr, nullptr};

}  // namespace
}  // namespace strew::python

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python's choice.
PyMODINIT_FUNC PyInit__abi() { return PyModuleDef_Init(&strew::python::definition); }
