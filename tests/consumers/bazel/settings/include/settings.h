#pragma once

#include <string>

#include "settings/private.h"

#define MACROS TEXT(PUBLIC LOCAL OPTION TOOLCHAIN NDEBUG _GLIBCXX_USE_CXX11_ABI __cplusplus)

// The result's type is in the symbol's name, so this links only if both sides have the same ABI.
std::string device_settings();
