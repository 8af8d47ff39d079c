#include "harness/compute.hpp"

namespace bench {

Count count_solutions(const Board& board) {
  if (board.row == board.size) return 1;
  Count solutions = 0;
  for (std::uint32_t safe = board.safe_squares(); safe != 0; safe &= safe - 1) {
    solutions += count_solutions(board.with_queen(safe & -safe));
  }
  return solutions;
}

// The picture is the upper half plane, so the first rows cost far more than the last.
Count mandelbrot_row(Count row, Count size) {
  constexpr int iteration_limit = 256;
  const double step = 1.0 / static_cast<double>(size);
  const double imaginary = 1.25 * static_cast<double>(row) * step;
  Count iterations = 0;
  for (Count column = 0; column < size; ++column) {
    const double real = 2.5 * static_cast<double>(column) * step - 2;
    double x = 0;
    double y = 0;
    for (int i = 0; i < iteration_limit && x * x + y * y <= 4; ++i, ++iterations) {
      const double next_x = x * x - y * y + real;
      y = 2 * x * y + imaginary;
      x = next_x;
    }
  }
  return iterations;
}

void sort_serially(std::span<int> numbers) { std::ranges::sort(numbers); }

void merge_halves(std::span<int> numbers, std::span<int> scratch) {
  const std::size_t half = numbers.size() / 2;
  std::ranges::merge(numbers.first(half), numbers.subspan(half), scratch.begin());
  std::ranges::copy(scratch, numbers.begin());
}

}  // namespace bench
