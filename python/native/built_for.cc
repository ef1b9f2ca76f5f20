#include "strew/python/native/built_for.h"

namespace strew::python {

#ifdef STREW_FOR_CUDA
const DLDeviceType kBuiltFor = kDLCUDA;
#elif defined(STREW_FOR_HIP)
const DLDeviceType kBuiltFor = kDLROCM;
#else
const DLDeviceType kBuiltFor = kDLCPU;
#endif

}  // namespace strew::python
