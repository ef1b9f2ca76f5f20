// What the names in an edge list's header say about its columns.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "strew/examples/demo/records.h"

namespace strew::demo {

// Whether a field could be a column's name, and not a number.
bool is_name(std::string_view field);

// These return the columns with a name like source, src_id or FromNodeId, and likewise for target.
// If a column has a bare name such as source, the longer names are ignored.
std::vector<std::size_t> source_columns(const std::vector<Field>& names);
std::vector<std::size_t> target_columns(const std::vector<Field>& names);

// Whether the names differ only by one step in one character, as u and v or id_1 and id_2 do.
bool are_a_pair(std::string_view first, std::string_view second);

// Whether the name is that of an edge's attribute, such as weight or timestamp.
bool names_an_attribute(std::string_view name);

bool names_a_row_number(std::string_view name);
bool names_a_total(std::string_view label);

}  // namespace strew::demo
