#pragma once

#include <csignal>
#include <initializer_list>
#include <span>

#include <ramie/chan.hpp>

namespace ramie {

/// A channel that gets the number of each of these signals as it arrives, in place of the signal's usual
/// effect. That effect is back once every channel for it has been dropped. A channel keeps 128 signals that
/// nobody has received, and misses any more. Throws `std::invalid_argument` for a signal that cannot be
/// caught.
[[nodiscard]] Receiver<int> signals(std::span<const int> numbers);

[[nodiscard]] inline Receiver<int> signals(std::initializer_list<int> numbers) {
  return signals(std::span<const int>(numbers.begin(), numbers.size()));
}

}  // namespace ramie
