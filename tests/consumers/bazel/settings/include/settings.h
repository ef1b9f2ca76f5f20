#pragma once

#include <string>

// A macro's value, or its name if it has none.
#define QUOTED(...) #__VA_ARGS__
#define TEXT(...) QUOTED(__VA_ARGS__)
#define MACROS TEXT(PUBLIC LOCAL OPTION TOOLCHAIN NDEBUG _GLIBCXX_USE_CXX11_ABI __cplusplus)

// The result's type is in the symbol's name, so this links only if both sides have the same ABI.
std::string device_settings();
