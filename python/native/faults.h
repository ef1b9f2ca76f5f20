// Errors that a GPU has met after its call returned. strew/_faults.py has the other side.
#pragma once

#include "strew/python/native/calls.h"

namespace strew::python {

// One that a kernel has met by now. Unless there is one, they only read host memory. The first
// leaves it to be reported again.
Outcome peek_at_fault();
Outcome take_fault();

// Waits for every GPU first. With no fault, it returns a failure of the runtime.
Outcome await_fault();

// Waits likewise, prints a fault, and has a process that would exit with success fail. Returns
// whether it ever has.
bool report_fault_at_exit();

// Adds to the number of callers who will check after their replays. While there is none, a fault in
// a graph is a device assert. One thread at a time may call it.
void add_replay_checkers(int count);

}  // namespace strew::python
