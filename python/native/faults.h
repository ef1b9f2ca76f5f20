// Errors that a GPU has met after its call returned. strew/_faults.py has the other side.
#pragma once

#include "strew/python/native/calls.h"

namespace strew::python {

// Each returns a fault that a kernel has recorded by now. Unless there is one, they read only host
// memory. Peeking leaves the fault to be reported again, and taking clears it.
Outcome peek_at_fault();
Outcome take_fault();

// Waits for every GPU, and takes a fault. If there is none, it returns any error from the wait.
Outcome await_fault();

// Waits for every GPU and prints any fault. The process will then exit with a failure, even if it
// would have succeeded. Returns whether this call or an earlier one found a fault.
bool report_fault_at_exit();

// Adds to the number of callers who will check after their replays. While there is none, a fault in
// a graph is a device assert. One thread at a time may call it.
void add_replay_checkers(int count);

}  // namespace strew::python
