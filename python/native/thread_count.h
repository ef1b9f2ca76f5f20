// How many of Strew's own threads a CPU call may use. strew/_threads.py has the other side.
#pragma once

namespace strew::python {

// It starts as OMP_NUM_THREADS, and is never more than the cores that the process may use.
int thread_count();
void set_thread_count(int count);

}  // namespace strew::python
