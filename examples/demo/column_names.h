// What the names in an edge list's header say about its columns.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "strew/examples/demo/records.h"

namespace strew::demo {

// Whether a field could be a column's name, and not a number.
bool is_name(std::string_view field);

// The columns with a name like source, src_id or FromNodeId, and those like target. A bare word
// outranks the longer names.
std::vector<std::size_t> source_columns(const std::vector<Field>& names);
std::vector<std::size_t> target_columns(const std::vector<Field>& names);

// As are u and v, or id_1 and id_2.
bool are_a_pair(std::string_view first, std::string_view second);

// As is weight, or timestamp.
bool names_an_attribute(std::string_view name);

bool names_a_row_number(std::string_view name);
bool names_a_total(std::string_view label);

}  // namespace strew::demo
