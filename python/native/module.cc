// strew._native: the functions that Python calls. It knows no framework.
#include <Python.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <string>
#include <string_view>

#include "strew/ops/c_api.h"
#include "strew/python/native/built_for.h"
#include "strew/python/native/calls.h"
#include "strew/python/native/faults.h"
#include "strew/python/native/gil.h"
#include "strew/python/native/grid_sample/call.h"
#include "strew/python/native/openmp_team.h"
#include "strew/python/native/python_arguments.h"
#include "strew/python/native/saved_plan.h"
#include "strew/python/native/spec.h"
#include "strew/python/native/thread_count.h"
#include "strew/python/native/xla_handler.h"

namespace strew::python {
namespace {

PyObject* exception_for(strew_status status) {
  switch (status) {
    case STREW_OUT_OF_RANGE: return PyExc_IndexError;
    case STREW_OUT_OF_MEMORY: return PyExc_MemoryError;
    case STREW_DEVICE_ERROR: return PyExc_RuntimeError;
    default: return PyExc_ValueError;
  }
}

// Returns whether it raised. A Python error that is already set is the cause, so it is kept.
bool raise_if_failed(const Outcome& outcome) {
  if (outcome.status == STREW_OK) return false;
  if (PyErr_Occurred() == nullptr)
    PyErr_SetString(exception_for(outcome.status), outcome.message.c_str());
  return true;
}

// Raises an error that any GPU has recorded, in place of a call on any device. The exception is a
// call on a tensor with no memory. That fails anyway, and PyTorch's fast path then discards the
// error and tries the general path, so a fault that was raised here would be lost.
bool raise_earlier_fault(const Arguments* call = nullptr) {
  if (peek_at_fault().status == STREW_OK || (call != nullptr && call->lacks_memory())) return false;
  return raise_if_failed(without_gil(take_fault));
}

// run(name, (device, stream, threads, team, allocate, raw allocator), operands, spec)
//
// A call that `StandsIn` for a framework's own kernel leaves the errors to that framework. Bad data
// on a GPU is an assert, and if the op refuses its arguments, the call returns the reason.
template <bool StandsIn>
PyObject* run(PyObject* /*module*/, PyObject* const* given, Py_ssize_t count) {
  if (count != 4) return PyErr_Format(PyExc_TypeError, "run takes 4 arguments");
  Py_ssize_t length = 0;
  const char* const name = PyUnicode_AsUTF8AndSize(given[0], &length);
  if (name == nullptr) return nullptr;
  const Call* const call = find_call({name, static_cast<std::size_t>(length)});
  if (call == nullptr) return PyErr_Format(PyExc_ValueError, "there is no op %s", name);

  PyObject* const runtime = given[1];
  auto options = defaults<strew_context_options>();
  options.device_type = device_at(runtime, 0).device_type;
  options.stream = pointer_at(runtime, 1);
  options.threads = static_cast<std::int32_t>(integer_at(runtime, 2));
  OpenMpTeam team{static_cast<const OpenMpRuntime*>(pointer_at(runtime, 3)),
                  static_cast<unsigned>(options.threads)};
  options.pool = &team;
  options.run = team.runtime != nullptr ? OpenMpTeam::run : nullptr;
  options.grain_bytes = team.runtime != nullptr ? OpenMpTeam::kGrainBytes : 0;
  options.asserts = StandsIn ? 1 : 0;
  PyObject* const allocate = PyTuple_GetItem(runtime, 4);
  const auto* const raw = static_cast<const RawAllocator*>(pointer_at(runtime, 5));
  Arguments arguments;
  read_tensors(given[2], arguments);
  read_spec(given[3], arguments);
  if (PyErr_Occurred() != nullptr || (!StandsIn && raise_earlier_fault(&arguments))) return nullptr;

  Outcome outcome;
  {
    ScopedGilRelease released;
    released.lend_allocator(allocate, raw, options);
    outcome = make_call(*call, options, arguments);
  }
  const bool is_refused = outcome.status != STREW_OK && outcome.status != STREW_OUT_OF_MEMORY &&
                          outcome.status != STREW_DEVICE_ERROR;
  if (StandsIn && is_refused) return PyUnicode_FromString(outcome.message.c_str());
  if (raise_if_failed(outcome)) return nullptr;
  Py_RETURN_NONE;
}

// It takes the arguments of `run`, and returns whether this build has the kernel for that device.
PyObject* grid_sample_backward(PyObject* /*module*/, PyObject* const* given, Py_ssize_t count) {
  if (count != 4) return PyErr_Format(PyExc_TypeError, "grid_sample_backward takes 4 arguments");
  void* const stream = pointer_at(given[1], 1);
  const auto threads = static_cast<int>(integer_at(given[1], 2));
  Arguments arguments;
  read_tensors(given[2], arguments);
  read_spec(given[3], arguments);
  if (PyErr_Occurred() != nullptr) return nullptr;
  try {
    const auto work = [&] { return grid_sample::run_backward(arguments, stream, threads); };
    return PyBool_FromLong(without_gil(work) ? 1 : 0);
  } catch (const std::exception& error) {
    return PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  }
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

PyObject* get_threads(PyObject* /*module*/, PyObject* /*nothing*/) {
  return PyLong_FromLong(thread_count());
}

PyObject* set_threads(PyObject* /*module*/, PyObject* given) {
  const auto count = static_cast<int>(PyLong_AsLong(given));
  if (PyErr_Occurred() != nullptr) return nullptr;
  set_thread_count(count);
  Py_RETURN_NONE;
}

// One atomic update, for Python and for Numba. `values` holds the operand and then the expected
// value. The operand is overwritten with the element's previous value.
strew_status fetch_at(void* element, std::int32_t dtype, std::int32_t op, char* values) {
  const DLDataType type = unpack_dtype(dtype);
  return strew_fetch_element(values, element, type, values, op, values + type.bits / 8);
}

// fetch(address, dtype, op, the bytes of two values) -> the bytes of the previous value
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

// checked_plan_sizes(the bytes of a plan) -> (updates, slots), or None if it is damaged
PyObject* checked_plan_sizes(PyObject* /*module*/, PyObject* given) {
  char* bytes = nullptr;
  Py_ssize_t size = 0;
  if (PyBytes_AsStringAndSize(given, &bytes, &size) != 0) return nullptr;
  try {
    const auto sizes = check_saved_plan({bytes, static_cast<std::size_t>(size)});
    if (!sizes) Py_RETURN_NONE;
    return Py_BuildValue("LL", static_cast<long long>(sizes->updates),
                         static_cast<long long>(sizes->slots));
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }
}

// Returns the handlers by platform, in the form that JAX registers.
PyObject* xla_capsules(PyObject* /*module*/, PyObject* report_earlier) {
  const XlaHandlers handlers = xla_handlers(report_earlier == Py_True);
  const auto capsule = [](void* handler) { return PyCapsule_New(handler, nullptr, nullptr); };
  const auto stages = [&](void* execute) {
    return Py_BuildValue("{sNsN}", "initialize", capsule(handlers.initialize_on_gpu), "execute",
                         capsule(execute));
  };
  return Py_BuildValue("{sNsNsN}", "cpu", capsule(handlers.execute_on_cpu), "CUDA",
                       stages(handlers.execute_on_cuda), "ROCM", stages(handlers.execute_on_rocm));
}

// gpu_refusal(whether the GPU is AMD's) -> why this build cannot use it, or None
PyObject* gpu_refusal(PyObject* /*module*/, PyObject* on_rocm) {
  const int is_amd = PyObject_IsTrue(on_rocm);
  if (is_amd < 0) return nullptr;
  const std::string refusal = refusal_of(is_amd != 0 ? kDLROCM : kDLCUDA);
  if (refusal.empty()) Py_RETURN_NONE;
  return PyUnicode_FromString(refusal.c_str());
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
  // This handler runs after Python's own exit handlers, which may make calls, and before the GPU
  // runtime's.
  if (Py_AtExit([] { report_fault_at_exit(); }) != 0)
    return PyErr_Format(PyExc_ImportError, "Python has no room for Strew's exit handler");
  // Faults in replayed graphs must be set to trap before any graph is captured.
  add_replay_checkers(0);
  static PyMethodDef methods[] = {fast_method("run", run<false>),
                                  fast_method("stand_in", run<true>),
                                  fast_method("grid_sample_backward", grid_sample_backward),
                                  {"fetch", fetch, METH_VARARGS, nullptr},
                                  {"fetch_address", fetch_address, METH_NOARGS, nullptr},
                                  {"partial_words", partial_words, METH_O, nullptr},
                                  {"checked_plan_sizes", checked_plan_sizes, METH_O, nullptr},
                                  {"xla_handlers", xla_capsules, METH_O, nullptr},
                                  {"gpu_refusal", gpu_refusal, METH_O, nullptr},
                                  {"thread_count", get_threads, METH_NOARGS, nullptr},
                                  {"set_thread_count", set_threads, METH_O, nullptr},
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
