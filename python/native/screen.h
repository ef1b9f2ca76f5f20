// Hands a small call straight back to PyTorch's own kernel. Within a model the interpreter's caches
// are cold, and a frame of Python would cost each such call several times what its tests do.
#pragma once

#include <Python.h>

namespace strew::python {

// screen(a Screen of torch/_takeover/switch.py) -> a function that takes the op's arguments
PyObject* make_screen(PyObject* module, PyObject* screen);

}  // namespace strew::python
