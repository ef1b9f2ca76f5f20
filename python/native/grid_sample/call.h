#pragma once

#include "strew/python/native/arguments.h"

namespace strew::grid_sample {

// Takes the arguments that strew/torch/_takeover/sampling.py has checked. It returns false if they
// are on a GPU and this build has none. The stream is for a GPU, and the threads for the CPU.
bool run_backward(python::Arguments& in, void* stream, int threads);

}  // namespace strew::grid_sample
