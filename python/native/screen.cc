#include "strew/python/native/screen.h"

#include <cstdint>
#include <memory>

#include "strew/python/native/python_arguments.h"

namespace strew::python {
namespace {

// The fields of a Screen.
enum Field : std::uint8_t { kernel, original, position, limit, is_wanted, dtypes, tally, reason };

using Reference = std::unique_ptr<PyObject, decltype(&Py_DecRef)>;

Reference owned(PyObject* object) { return {object, Py_DecRef}; }

// These three return -1 if they raise.

// Of a list of indices, the last counts. An absent one is left to the kernel.
int is_large(PyObject* screen, PyObject* arguments) {
  static PyObject* const numel = PyUnicode_InternFromString("numel");
  PyObject* sized = PyTuple_GetItem(arguments, integer_at(screen, position));
  if (sized == nullptr) return -1;
  if (PyList_CheckExact(sized))
    sized = PyList_Size(sized) != 0 ? PyList_GetItem(sized, PyList_Size(sized) - 1) : Py_None;
  if (sized == Py_None) return 1;
  const Reference count = owned(PyObject_CallMethodObjArgs(sized, numel, nullptr));
  return count ? PyObject_RichCompareBool(count.get(), PyTuple_GetItem(screen, limit), Py_GE) : -1;
}

int is_wanted_at_any_size(PyObject* screen, PyObject* arguments) {
  static PyObject* const attribute = PyUnicode_InternFromString("dtype");
  PyObject* const asks = PyTuple_GetItem(screen, is_wanted);
  if (asks == Py_None) return 0;
  const Reference answer = owned(PyObject_CallNoArgs(asks));
  if (const int wanted = answer ? PyObject_IsTrue(answer.get()) : -1) return wanted;
  const Reference dtype = owned(PyObject_GetAttr(PyTuple_GetItem(arguments, 0), attribute));
  return dtype ? PySet_Contains(PyTuple_GetItem(screen, dtypes), dtype.get()) : -1;
}

int count_as_left(PyObject* screen) {
  PyObject* const counts = PyTuple_GetItem(screen, tally);
  PyObject* const key = PyTuple_GetItem(screen, reason);
  const Reference before = owned(PyObject_GetItem(counts, key));
  const Reference after =
      owned(before ? PyLong_FromLongLong(PyLong_AsLongLong(before.get()) + 1) : nullptr);
  return after ? PyObject_SetItem(counts, key, after.get()) : -1;
}

PyObject* screen_call(PyObject* screen, PyObject* arguments, PyObject* options) {
  int is_taken = is_large(screen, arguments);
  if (is_taken == 0) is_taken = is_wanted_at_any_size(screen, arguments);
  if (is_taken < 0 || (is_taken == 0 && count_as_left(screen) < 0)) return nullptr;
  return PyObject_Call(PyTuple_GetItem(screen, is_taken != 0 ? kernel : original), arguments,
                       options);
}

}  // namespace

PyObject* make_screen(PyObject* /*module*/, PyObject* screen) {
  static PyMethodDef method = {
      "screened", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(screen_call)),
      METH_VARARGS | METH_KEYWORDS, nullptr};
  if (!PyTuple_Check(screen) || PyTuple_Size(screen) != reason + 1)
    return PyErr_Format(PyExc_TypeError, "screen takes a Screen");
  return PyCFunction_NewEx(&method, screen, nullptr);
}

}  // namespace strew::python
