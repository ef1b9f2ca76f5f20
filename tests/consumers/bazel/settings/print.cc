// Prints the macros that a C++ source sees, and on the next line those of a device source.
#include <settings.h>

#include <cstdio>

int main() { std::printf("%s\n%s\n", MACROS, device_settings().c_str()); }
