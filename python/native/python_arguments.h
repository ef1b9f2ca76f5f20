// Reads a call's arguments from Python's objects. On failure, each function here leaves a Python
// error set, so the caller needs to look only once, after the last of them.
#pragma once

#include <Python.h>

#include <cstdint>

#include "strew/python/native/arguments.h"

namespace strew::python {

std::int64_t integer_at(PyObject* tuple, Py_ssize_t position);
void* pointer_at(PyObject* tuple, Py_ssize_t position);
// Python numbers the GPUs from 0, and calls the CPU -1.
DLDevice device_at(PyObject* tuple, Py_ssize_t position);

// Each item of the list is None, an `Operand` of strew/_framework.py, or an array whose type has
// DLPack's C exchange API.
void read_tensors(PyObject* list, Arguments& arguments);

// The spec is a named tuple of numbers and tuples of numbers.
void read_spec(PyObject* spec, Arguments& arguments);

}  // namespace strew::python
