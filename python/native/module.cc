// strew._native: turns Python's tuples into the arguments of a call, and makes it without the GIL.
// It knows no framework.
#include <Python.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "strew/ops/c_api.h"
#include "strew/python/native/calls.h"
#include "strew/python/native/faults.h"
#include "strew/python/native/openmp_team.h"
#include "strew/python/native/xla_handler.h"

namespace strew::python {
namespace {

// The readers below leave a Python error set if they fail, which the caller looks for once.

std::int64_t integer_at(PyObject* tuple, Py_ssize_t position) {
  PyObject* const item = PyTuple_GetItem(tuple, position);
  return item != nullptr ? PyLong_AsLongLong(item) : 0;
}

void* pointer_at(PyObject* tuple, Py_ssize_t position) {
  PyObject* const item = PyTuple_GetItem(tuple, position);
  return item != nullptr ? PyLong_AsVoidPtr(item) : nullptr;
}

// Python numbers the GPUs from 0, and the CPU is -1.
DLDevice device_at(PyObject* tuple, Py_ssize_t position) {
  const auto number = static_cast<std::int32_t>(integer_at(tuple, position));
  return number < 0 ? DLDevice{kDLCPU, 0} : DLDevice{kDLCUDA, number};
}

// From (address, shape, strides, DLPack's code << 8 | bits, device).
void read_tensor(PyObject* operand, DLTensor& tensor) {
  PyObject* const shape = PyTuple_GetItem(operand, 1);
  PyObject* const strides = PyTuple_GetItem(operand, 2);
  if (strides == nullptr) return;
  tensor.data = pointer_at(operand, 0);
  tensor.dtype = unpack_dtype(integer_at(operand, 3));
  tensor.device = device_at(operand, 4);
  // The op refuses a rank that there is no room for, and names the tensor.
  tensor.ndim = static_cast<std::int32_t>(PyTuple_Size(shape));
  for (int axis = 0; axis < tensor.ndim && axis < kMostAxes; ++axis) {
    tensor.shape[axis] = integer_at(shape, axis);
    tensor.strides[axis] = integer_at(strides, axis);
  }
}

// From an array whose type has DLPack's C exchange, which is much quicker than its attributes.
void borrow_tensor(PyObject* array, DLTensor& tensor) {
  static PyObject* const attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  PyObject* const capsule = PyObject_GetAttr(array, attribute);
  if (capsule == nullptr) return;
  const auto* const exchange =
      static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule, "dlpack_exchange_api"));
  Py_DecRef(capsule);
  if (exchange == nullptr) return;
  if (exchange->header.version.major != DLPACK_MAJOR_VERSION ||
      exchange->dltensor_from_py_object_no_sync == nullptr) {
    return PyErr_SetString(PyExc_BufferError, "this version of DLPack's exchange is unknown");
  }
  DLTensor lent = tensor;
  if (exchange->dltensor_from_py_object_no_sync(array, &lent) != 0) return;
  // Its shape and strides last only while the GIL is held.
  std::copy_n(lent.shape, std::min(lent.ndim, kMostAxes), tensor.shape);
  std::copy_n(lent.strides, std::min(lent.ndim, kMostAxes), tensor.strides);
  lent.shape = tensor.shape;
  lent.strides = tensor.strides;
  tensor = lent;
}

// The numbers end at the first item that is not one.
void read_arguments(PyObject* operands, PyObject* numbers, Arguments& arguments) {
  const Py_ssize_t tensor_count = PyList_Size(operands);
  const Py_ssize_t number_count = PyTuple_Size(numbers);
  if (tensor_count > Arguments::kMostTensors || number_count > Arguments::kMostNumbers)
    return PyErr_SetString(PyExc_ValueError, "too many arguments");
  for (Py_ssize_t i = 0; i < tensor_count; ++i) {
    PyObject* const operand = PyList_GetItem(operands, i);
    if (PyErr_Occurred() != nullptr) return;
    if (operand == Py_None) {
      arguments.add_absent_tensor();
    } else if (PyTuple_CheckExact(operand)) {
      read_tensor(operand, arguments.add_tensor());
    } else {
      borrow_tensor(operand, arguments.add_tensor());
    }
  }
  for (Py_ssize_t i = 0; i < number_count; ++i) {
    PyObject* const item = PyTuple_GetItem(numbers, i);
    if (PyLong_CheckExact(item) || PyBool_Check(item)) {
      const std::int64_t integer = PyLong_AsLongLong(item);
      arguments.add_number({integer, static_cast<double>(integer)});
    } else if (PyTuple_Check(item)) {
      break;
    } else {
      arguments.add_number({0, PyFloat_AsDouble(item)});
    }
  }
}

// Lets other Python threads run during a call, and lends it a framework's allocator.
class Unlocked {
 public:
  // allocate(bytes) returns (address, owner).
  explicit Unlocked(PyObject* allocate) : allocate_(allocate), thread_(PyEval_SaveThread()) {}
  ~Unlocked() {
    PyEval_RestoreThread(thread_);
    Py_DecRef(block_);
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

  // An op allocates once, on the calling thread. If that raises, the error stays set.
  void lend_allocator(strew_context_options& options) {
    if (allocate_ == Py_None) return;
    options.allocator = this;
    options.deallocate = [](void* /*self*/, void* /*block*/, std::size_t /*bytes*/) {};
    options.allocate = [](void* self, std::size_t bytes) {
      return static_cast<Unlocked*>(self)->allocate(bytes);
    };
  }

 private:
  void* allocate(std::size_t bytes) {
    PyEval_RestoreThread(thread_);
    block_ = PyObject_CallFunction(allocate_, "K", static_cast<unsigned long long>(bytes));
    void* const address = block_ != nullptr ? pointer_at(block_, 0) : nullptr;
    thread_ = PyEval_SaveThread();
    return address;
  }

  PyObject* allocate_;
  PyThreadState* thread_;
  PyObject* block_ = nullptr;
};

PyObject* exception_for(strew_status status) {
  switch (status) {
    case STREW_OUT_OF_RANGE: return PyExc_IndexError;
    case STREW_OUT_OF_MEMORY: return PyExc_MemoryError;
    case STREW_DEVICE_ERROR: return PyExc_RuntimeError;
    default: return PyExc_ValueError;
  }
}

// Returns whether it has. An error that is already set is the cause, and stays.
bool raise_if_failed(const Outcome& outcome) {
  if (outcome.status == STREW_OK) return false;
  if (PyErr_Occurred() == nullptr)
    PyErr_SetString(exception_for(outcome.status), outcome.message.c_str());
  return true;
}

template <class Work>
auto without_gil(Work work) {
  const Unlocked unlocked(Py_None);
  return work();
}

bool lacks_memory(Arguments arguments) {
  for (int i = 0; i < Arguments::kMostTensors; ++i) {
    const DLTensor* const tensor = arguments.tensor();
    if (tensor == nullptr || tensor->data != nullptr) continue;
    if (std::count(tensor->shape, tensor->shape + std::min(tensor->ndim, kMostAxes), 0) == 0)
      return true;
  }
  return false;
}

// An error that any GPU has recorded takes the place of a call on any device. But a call on a
// tensor with no memory fails anyway, and PyTorch's side drops that error to try again the long
// way.
bool raise_earlier_fault(const Arguments* call = nullptr) {
  if (peek_at_fault().status == STREW_OK || (call != nullptr && lacks_memory(*call))) return false;
  return raise_if_failed(without_gil(take_fault));
}

// run(name, (device, stream, threads, team, allocate), operands, numbers)
PyObject* run(PyObject* /*module*/, PyObject* const* given, Py_ssize_t count) {
  if (count != 4) return PyErr_Format(PyExc_TypeError, "run takes 4 arguments");
  Py_ssize_t length = 0;
  const char* const name = PyUnicode_AsUTF8AndSize(given[0], &length);
  if (name == nullptr) return nullptr;
  const Call call = find_call({name, static_cast<std::size_t>(length)});
  if (call == nullptr) return PyErr_Format(PyExc_ValueError, "there is no op %s", name);

  PyObject* const runtime = given[1];
  auto options = defaults<strew_context_options>();
  options.device_type = device_at(runtime, 0).device_type;
  options.stream = pointer_at(runtime, 1);
  options.threads = static_cast<std::int32_t>(integer_at(runtime, 2));
  OpenMpTeam team{reinterpret_cast<OpenMpTeam::Parallel>(pointer_at(runtime, 3)),
                  static_cast<unsigned>(options.threads)};
  options.pool = &team;
  options.run = team.parallel != nullptr ? OpenMpTeam::run : nullptr;
  PyObject* const allocate = PyTuple_GetItem(runtime, 4);
  Arguments arguments;
  read_arguments(given[2], given[3], arguments);
  if (PyErr_Occurred() != nullptr || raise_earlier_fault(&arguments)) return nullptr;

  Outcome outcome;
  {
    Unlocked unlocked(allocate);
    unlocked.lend_allocator(options);
    outcome = make_call(call, options, arguments);
  }
  if (raise_if_failed(outcome)) return nullptr;
  Py_RETURN_NONE;
}

PyObject* poll(PyObject* /*module*/, PyObject* /*nothing*/) {
  if (raise_earlier_fault()) return nullptr;
  Py_RETURN_NONE;
}

PyObject* check(PyObject* /*module*/, PyObject* /*nothing*/) {
  if (raise_if_failed(without_gil(await_fault))) return nullptr;
  Py_RETURN_NONE;
}

PyObject* report_at_exit(PyObject* /*module*/, PyObject* /*nothing*/) {
  return PyBool_FromLong(without_gil(report_fault_at_exit) ? 1 : 0);
}

PyObject* add_checkers(PyObject* /*module*/, PyObject* given) {
  const auto count = static_cast<int>(PyLong_AsLong(given));
  if (PyErr_Occurred() != nullptr) return nullptr;
  add_replay_checkers(count);
  Py_RETURN_NONE;
}

// For Python and for Numba. `values` has the operand and then the expected value, and the first is
// replaced by the value before.
strew_status fetch_at(void* element, std::int32_t dtype, std::int32_t op, char* values) {
  const DLDataType type = unpack_dtype(dtype);
  return strew_fetch_element(values, element, type, values, op, values + type.bits / 8);
}

// fetch(address, dtype, op, the bytes of two values) -> the bytes of the value before
PyObject* fetch(PyObject* /*module*/, PyObject* given) {
  const auto dtype = static_cast<std::int32_t>(integer_at(given, 1));
  const auto op = static_cast<std::int32_t>(integer_at(given, 2));
  void* const element = pointer_at(given, 0);
  if (PyErr_Occurred() != nullptr || raise_earlier_fault()) return nullptr;
  char* bytes = nullptr;
  Py_ssize_t size = 0;
  PyObject* const operands = PyTuple_GetItem(given, 3);
  if (operands == nullptr || PyBytes_AsStringAndSize(operands, &bytes, &size) != 0) return nullptr;
  std::array<char, 16> values{};
  size = std::min<Py_ssize_t>(size, values.size());
  std::copy_n(bytes, size, values.begin());
  const strew_status status = fetch_at(element, dtype, op, values.data());
  if (status == STREW_OK) return PyBytes_FromStringAndSize(values.data(), size / 2);
  PyErr_SetString(exception_for(status), strew_last_error());
  return nullptr;
}

PyObject* fetch_address(PyObject* /*module*/, PyObject* /*nothing*/) {
  return PyLong_FromVoidPtr(reinterpret_cast<void*>(fetch_at));
}

PyObject* partial_words(PyObject* /*module*/, PyObject* dtype) {
  const std::int64_t packed = PyLong_AsLongLong(dtype);
  if (PyErr_Occurred() != nullptr) return nullptr;
  return PyLong_FromLong(strew_partial_words(unpack_dtype(packed)));
}

// By platform, as JAX registers them.
PyObject* xla_capsules(PyObject* /*module*/, PyObject* report_earlier) {
  const XlaHandlers handlers = xla_handlers(report_earlier == Py_True);
  const auto capsule = [](void* handler) { return PyCapsule_New(handler, nullptr, nullptr); };
  return Py_BuildValue("{sNs{sNsN}}", "cpu", capsule(handlers.execute_on_cpu), "CUDA", "initialize",
                       capsule(handlers.initialize_on_cuda), "execute",
                       capsule(handlers.execute_on_cuda));
}

template <class Function>
PyMethodDef fast_method(const char* name, Function* function) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)),
          METH_FASTCALL, nullptr};
}

}  // namespace
}  // namespace strew::python

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python's choice.
PyMODINIT_FUNC PyInit__native() {
  using namespace strew::python;
  // This comes after Python's own exit handlers, which may make calls, and before CUDA's.
  if (Py_AtExit([] { report_fault_at_exit(); }) != 0)
    return PyErr_Format(PyExc_ImportError, "Python has no room for Strew's exit handler");
  add_replay_checkers(0);  // Before any graph is captured.
  static PyMethodDef methods[] = {fast_method("run", run),
                                  {"fetch", fetch, METH_VARARGS, nullptr},
                                  {"fetch_address", fetch_address, METH_NOARGS, nullptr},
                                  {"partial_words", partial_words, METH_O, nullptr},
                                  {"xla_handlers", xla_capsules, METH_O, nullptr},
                                  {"poll", poll, METH_NOARGS, nullptr},
                                  {"check", check, METH_NOARGS, nullptr},
                                  {"report_at_exit", report_at_exit, METH_NOARGS, nullptr},
                                  {"add_replay_checkers", add_checkers, METH_O, nullptr},
                                  {}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                                   "strew._native",
                                   nullptr,
                                   0,
                                   methods,
                                   nullptr,
                                   nullptr,
                                   nullptr,
                                   nullptr};
  return PyModuleDef_Init(&definition);
}
