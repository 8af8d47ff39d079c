#pragma once

#include <charconv>
#include <optional>
#include <string_view>

/// The program's only argument as a number from 1 to `most`, or `fallback` if there is no argument.
inline std::optional<int> count_argument(int argc, char** argv, int fallback, int most) {
  if (argc == 1) return fallback;
  const std::string_view text = argv[1];
  int count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (argc > 2 || error != std::errc{} || end != text.end() || count < 1 || count > most) return std::nullopt;
  return count;
}
