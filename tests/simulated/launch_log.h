// Records which kernels have had work, so that a test can tell that none was left out.
#pragma once

namespace strew::simulated {

// If STREW_SIMULATED_LOG names a file, it gets each kernel's offset in the program, once.
void log_launch(const void* kernel);

}  // namespace strew::simulated
