#include "strew/bench/peers.h"

namespace strew::bench {

std::unique_ptr<Peers> gpu_peers(const support::Device& /*device*/) { return nullptr; }

}  // namespace strew::bench
