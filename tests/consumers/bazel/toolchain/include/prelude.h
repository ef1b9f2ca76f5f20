// The toolchain includes this in every source. A second inclusion would define the type again.
#define TOOLCHAIN own
struct FromThePrelude {};
