#include <settings.h>

#include "strew/atomics/atomics.h"

std::string device_settings() { return MACROS " " TEXT(MODE FORCED); }
