#include "strew/python/native/python_arguments.h"

#include <algorithm>
#include <iterator>
#include <list>
#include <string_view>
#include <utility>
#include <vector>

#include "strew/python/native/built_for.h"
#include "strew/python/native/spec.h"

namespace strew::python {
namespace {

// The operand is (address, shape, strides, packed dtype, device).
void read_tensor(PyObject* operand, DLTensor& tensor) {
  PyObject* const shape = PyTuple_GetItem(operand, 1);
  PyObject* const strides = PyTuple_GetItem(operand, 2);
  if (strides == nullptr) return;
  tensor.data = pointer_at(operand, 0);
  tensor.dtype = unpack_dtype(integer_at(operand, 3));
  tensor.device = device_at(operand, 4);
  // A rank that is too large is kept, so that the op can refuse it and name the tensor.
  tensor.ndim = static_cast<std::int32_t>(PyTuple_Size(shape));
  for (int axis = 0; axis < tensor.ndim && axis < kMaxRank; ++axis) {
    tensor.shape[axis] = integer_at(shape, axis);
    tensor.strides[axis] = integer_at(strides, axis);
  }
}

// DLPack makes its exchange API an attribute of the array's type, and keeps it alive as long as the
// process. So the one for the last type is cached. The GIL guards the cache.
const DLPackExchangeAPI* exchange_api_of(PyObject* array) {
  static PyObject* last_type = nullptr;
  static const DLPackExchangeAPI* last_api = nullptr;
  auto* const type = reinterpret_cast<PyObject*>(Py_TYPE(array));
  if (type == last_type) return last_api;
  static PyObject* const attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  PyObject* const capsule = PyObject_GetAttr(type, attribute);
  if (capsule == nullptr) return nullptr;
  const auto* const api =
      static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule, "dlpack_exchange_api"));
  Py_DecRef(capsule);
  if (api == nullptr) return nullptr;
  last_api = api;
  Py_IncRef(type);
  Py_DecRef(std::exchange(last_type, type));
  return api;
}

// DLPack's C exchange API is much quicker than reading an array's attributes.
void borrow_tensor(PyObject* array, DLTensor& tensor) {
  const DLPackExchangeAPI* const exchange = exchange_api_of(array);
  if (exchange == nullptr) return;
  if (exchange->header.version.major != DLPACK_MAJOR_VERSION ||
      exchange->dltensor_from_py_object_no_sync == nullptr) {
    return PyErr_SetString(PyExc_BufferError, "this version of DLPack's exchange is unknown");
  }
  DLTensor lent = tensor;
  if (exchange->dltensor_from_py_object_no_sync(array, &lent) != 0) return;
  // Its shape and strides last only while the GIL is held.
  std::copy_n(lent.shape, std::min(lent.ndim, kMaxRank), tensor.shape);
  std::copy_n(lent.strides, std::min(lent.ndim, kMaxRank), tensor.strides);
  lent.shape = tensor.shape;
  lent.strides = tensor.strides;
  tensor = lent;
}

Number read_number(PyObject* item) {
  const bool is_integer = PyLong_CheckExact(item) || PyBool_Check(item) || PyIndex_Check(item) != 0;
  if (!is_integer) return {0, PyFloat_AsDouble(item)};
  const std::int64_t integer = PyLong_AsLongLong(item);
  return {integer, static_cast<double>(integer)};
}

// The names of a spec's fields. Those that are not passed to a call are empty.
using FieldNames = std::vector<std::string_view>;

// Decoding the names would slow a small call, so it is done once for each
// class. There are few classes, and they are kept alive. The GIL guards the list.
const FieldNames* field_names(PyObject* spec) {
  static std::list<std::pair<PyTypeObject*, FieldNames>> known;
  for (const auto& [type, names] : known) {
    if (type == Py_TYPE(spec)) return &names;
  }
  PyObject* const fields = PyObject_GetAttrString(spec, "_fields");
  if (fields == nullptr) {
    PyErr_SetString(PyExc_TypeError, "the spec must be a named tuple");
    return nullptr;
  }
  FieldNames names;
  for (Py_ssize_t i = 0; i < PyTuple_Size(fields); ++i) {
    const char* const name = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(fields, i), nullptr);
    if (name == nullptr) break;
    const bool is_passed =
        std::count(std::begin(kResultFields), std::end(kResultFields), name) == 0;
    names.emplace_back(is_passed ? name : "");
  }
  if (PyErr_Occurred() != nullptr) {
    Py_DecRef(fields);
    return nullptr;
  }
  // The reference to `fields` is kept too, since the names point into it.
  Py_IncRef(reinterpret_cast<PyObject*>(Py_TYPE(spec)));
  return &known.emplace_back(Py_TYPE(spec), std::move(names)).second;
}

// Returns false if reading it fails.
bool read_field(std::string_view name, PyObject* value, Arguments& arguments) {
  if (value == nullptr) return false;
  const bool is_sequence = PyTuple_CheckExact(value);
  for (Py_ssize_t k = 0; k < (is_sequence ? PyTuple_Size(value) : 1); ++k) {
    const Number number = read_number(is_sequence ? PyTuple_GetItem(value, k) : value);
    // Python's conversions return -1 when they fail.
    if (number.real == -1 && PyErr_Occurred() != nullptr) return false;
    arguments.add_field(name, number);
  }
  return true;
}

}  // namespace

std::int64_t integer_at(PyObject* tuple, Py_ssize_t position) {
  PyObject* const item = PyTuple_GetItem(tuple, position);
  return item != nullptr ? PyLong_AsLongLong(item) : 0;
}

void* pointer_at(PyObject* tuple, Py_ssize_t position) {
  PyObject* const item = PyTuple_GetItem(tuple, position);
  return item != nullptr ? PyLong_AsVoidPtr(item) : nullptr;
}

DLDevice device_at(PyObject* tuple, Py_ssize_t position) {
  const auto number = static_cast<std::int32_t>(integer_at(tuple, position));
  return number < 0 ? DLDevice{kDLCPU, 0} : DLDevice{gpu_type(), number};
}

void read_tensors(PyObject* list, Arguments& arguments) {
  const Py_ssize_t count = PyList_Size(list);
  if (count > Arguments::kMaxTensors) return PyErr_SetString(PyExc_ValueError, "too many tensors");
  for (Py_ssize_t i = 0; i < count && PyErr_Occurred() == nullptr; ++i) {
    PyObject* const operand = PyList_GetItem(list, i);
    if (operand == Py_None) {
      arguments.add_absent_tensor();
    } else if (PyTuple_CheckExact(operand)) {
      read_tensor(operand, arguments.add_tensor());
    } else {
      borrow_tensor(operand, arguments.add_tensor());
    }
  }
}

void read_spec(PyObject* spec, Arguments& arguments) {
  if (PyErr_Occurred() != nullptr) return;
  const FieldNames* const names = field_names(spec);
  if (names == nullptr) return;
  Py_ssize_t position = 0;
  for (const std::string_view name : *names) {
    PyObject* const value = PyTuple_GetItem(spec, position++);
    if (!name.empty() && !read_field(name, value, arguments)) return;
  }
}

}  // namespace strew::python
