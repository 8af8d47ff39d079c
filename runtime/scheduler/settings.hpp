#pragma once

#include <cstddef>
#include <string_view>

#include <ramie/options.hpp>

namespace ramie::detail {

/// Options, checked and with every default filled in.
struct Settings {
  /// Throws `std::invalid_argument`, naming the option or the environment variable.
  static Settings from(const Options& options);

  std::size_t procs;
  std::size_t stack_size;
  std::size_t max_fibers;
  /// 0 in a simulation, which starts no thread of any kind.
  std::size_t max_threads;
};

/// `RAMIE_STACK_SIZE`, or else 256 KiB. Throws `std::invalid_argument`.
std::size_t default_stack_size();

/// Gives `bytes`, or throws `std::invalid_argument` naming `source`.
std::size_t checked_stack_size(std::int64_t bytes, std::string_view source);

}  // namespace ramie::detail
