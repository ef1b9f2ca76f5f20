#pragma once

// A macro's value, or its name if it has none.
#define QUOTED(...) #__VA_ARGS__
#define TEXT(...) QUOTED(__VA_ARGS__)
