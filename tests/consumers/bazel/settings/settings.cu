#include <settings.h>

#include "settings/private.h"
#include "strew/atomics/atomics.h"

std::string device_settings() { return MACROS " " PRIVATE_MACROS; }
