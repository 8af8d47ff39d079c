// Counts the solutions of the n-queens puzzle on every core. The subtrees differ widely in size, and the
// nested loops balance them.

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>

#include <ramie/ramie.hpp>

#include "argument.hpp"

namespace {

/// The squares of the next row that are under attack, one bit for each column.
struct Board {
  [[nodiscard]] std::uint32_t safe() const { return all & ~(columns | left | right); }
  [[nodiscard]] Board place(std::uint32_t queen) const {
    return {all, columns | queen, (left | queen) << 1, (right | queen) >> 1};
  }

  std::uint32_t all;
  std::uint32_t columns = 0;
  std::uint32_t left = 0;
  std::uint32_t right = 0;
};

std::int64_t count_serially(Board board) {
  if (board.columns == board.all) return 1;
  std::int64_t solutions = 0;
  for (std::uint32_t safe = board.safe(); safe != 0; safe &= safe - 1) {
    solutions += count_serially(board.place(safe & -safe));
  }
  return solutions;
}

std::int64_t count(Board board, int size, int parallel_rows) {
  if (parallel_rows == 0 || board.columns == board.all) return count_serially(board);
  const auto with_queen_in = [&](int column) -> std::int64_t {
    const std::uint32_t queen = 1U << column;
    return (board.safe() & queen) != 0 ? count(board.place(queen), size, parallel_rows - 1) : 0;
  };
  return ramie::parallel_reduce(0, size, 0, with_queen_in, std::plus{});
}

}  // namespace

int main(int argc, char** argv) {
  const auto size = count_argument(argc, argv, 14, 20);
  if (!size) {
    std::fputs("usage: n_queens [board size, 1 to 20]\n", stderr);
    return 2;
  }
  ramie::run([size = *size] {
    const auto start = ramie::Clock::now();
    const long long solutions = count({(1U << size) - 1}, size, 3);
    const std::chrono::duration<double> elapsed = ramie::Clock::now() - start;
    std::printf("%d queens: %lld solutions in %.3f s on %d processors\n", size, solutions, elapsed.count(),
                ramie::procs());
  });
}
