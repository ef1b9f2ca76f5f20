#pragma once

#define PRIVATE_MACROS TEXT(MODE)
