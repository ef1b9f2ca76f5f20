// Which updates each row of threads takes. Neighbouring rows make a team, which keeps to one
// stretch of the updates and takes them in turn.
//
// With one team of all the rows, memory is read in order, which is quickest for a random index.
// In small teams, a thread meets the slot of a run again and again, and can combine those updates
// in registers.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/problem.h"

namespace strew::detail::gpu {

struct Stretches {
  std::int64_t team_rows = 0;  // Also the step between a thread's updates.
  std::int64_t length = 0;

  // Rows that are left over get no updates.
  static Stretches among(std::int64_t updates, std::int64_t rows, std::int64_t team_rows) {
    team_rows = std::min(team_rows, rows);
    return {team_rows, round_up(ceil_div(updates, rows / team_rows), team_rows)};
  }

  // Where there is more than one team, the rows fit in 32 bits, whose division is quicker.
  [[nodiscard]] __device__ unsigned team_of(std::int64_t row) const {
    return row < team_rows ? 0 : static_cast<unsigned>(row) / static_cast<unsigned>(team_rows);
  }
};

}  // namespace strew::detail::gpu
