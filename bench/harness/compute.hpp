#pragma once

// The CPU-bound jobs, written once so that Ramie and oneTBB differ only in who schedules them.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "harness/harness.hpp"

namespace bench {

/// A library's parallel sum over [0, count), and its way of running two calls at once.
template <class P>
concept Parallelism = requires(Count count, Count (*term)(Count), void (*call)()) {
  { P::sum(count, term) } -> std::same_as<Count>;
  P::both(call, call);
};

/// A chess board filled row by row. The masks mark the squares of the next row that are attacked.
struct Board {
  Count size = 0;
  Count row = 0;
  std::uint32_t columns = 0;
  std::uint32_t rising = 0;
  std::uint32_t falling = 0;

  [[nodiscard]] std::uint32_t safe_squares() const {
    return ~(columns | rising | falling) & ((1U << size) - 1);
  }
  [[nodiscard]] Board with_queen(std::uint32_t square) const {
    return {size, row + 1, columns | square, (rising | square) << 1, (falling | square) >> 1};
  }
};

// The serial parts are in compute.cpp, so both libraries run the same machine code.
Count count_solutions(const Board& board);
Count mandelbrot_row(Count row, Count size);
void sort_serially(std::span<int> numbers);
void merge_halves(std::span<int> numbers, std::span<int> scratch);

template <Parallelism P>
Count count_solutions_in_parallel(const Board& board) {
  constexpr Count parallel_rows = 3;  // About a thousand tasks, of very different lengths.
  if (board.row == std::min(parallel_rows, board.size)) return count_solutions(board);
  return P::sum(board.size, [&](Count column) -> Count {
    const std::uint32_t square = board.safe_squares() & (1U << column);
    return square == 0 ? 0 : count_solutions_in_parallel<P>(board.with_queen(square));
  });
}

template <Parallelism P>
void queens(Trial& trial) {
  const std::vector<Count> known{1, 1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680, 14200, 73712, 365596, 2279184};
  check(trial.size < std::ssize(known), "there are at most 15 queens");
  trial.time([&] {
    check(count_solutions_in_parallel<P>({trial.size}) == known[trial.size], "every solution was found");
    return 1;
  });
}

template <Parallelism P>
void sort_in_parallel(std::span<int> numbers, std::span<int> scratch) {
  constexpr std::size_t serial_size = 4096;
  if (numbers.size() <= serial_size) return sort_serially(numbers);
  const std::size_t half = numbers.size() / 2;
  P::both([&] { sort_in_parallel<P>(numbers.first(half), scratch.first(half)); },
          [&] { sort_in_parallel<P>(numbers.subspan(half), scratch.subspan(half)); });
  merge_halves(numbers, scratch);
}

template <Parallelism P>
void merge_sort(Trial& trial) {
  std::vector<int> sorted(trial.size);
  std::iota(sorted.begin(), sorted.end(), 0);
  std::vector<int> numbers = sorted;
  std::vector<int> scratch = sorted;
  std::shuffle(numbers.begin(), numbers.end(), std::minstd_rand(trial.size));
  trial.time([&] {
    sort_in_parallel<P>(numbers, scratch);
    return 1;
  });
  check(numbers == sorted, "the numbers are sorted");
}

template <Parallelism P>
void mandelbrot(Trial& trial) {
  Count iterations = 0;
  trial.time([&] {
    iterations = P::sum(trial.size, [&](Count row) { return mandelbrot_row(row, trial.size); });
    return 1;
  });
  for (Count row = 0; row < trial.size; ++row) iterations -= mandelbrot_row(row, trial.size);
  check(iterations == 0, "every row was computed once");
}

}  // namespace bench
