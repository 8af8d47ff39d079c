// A merge sort that sorts its halves in parallel, checked and timed against std::sort.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <span>
#include <vector>

#include <ramie/ramie.hpp>

#include "argument.hpp"

namespace {

constexpr std::size_t serial_size = 4096;  // Fits the first-level cache.

/// Sorts `items`. On entry `scratch` holds the same values; the two swap roles at each level.
void merge_sort(std::span<unsigned> items, std::span<unsigned> scratch) {
  if (items.size() <= serial_size) return std::sort(items.begin(), items.end());
  const std::size_t half = items.size() / 2;
  const auto left = scratch.first(half);
  const auto right = scratch.subspan(half);
  ramie::parallel_invoke([&] { merge_sort(left, items.first(half)); },
                         [&] { merge_sort(right, items.subspan(half)); });
  std::merge(left.begin(), left.end(), right.begin(), right.end(), items.begin());
}

double seconds_for(auto work) {
  const auto start = ramie::Clock::now();
  work();
  return std::chrono::duration<double>(ramie::Clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  const auto count = count_argument(argc, argv, 10'000'000, 200'000'000);
  if (!count) {
    std::fputs("usage: parallel_sort [how many numbers, 1 to 200000000]\n", stderr);
    return 2;
  }
  std::vector<unsigned> numbers(*count);
  std::generate(numbers.begin(), numbers.end(), std::minstd_rand());
  std::vector<unsigned> scratch = numbers;
  std::vector<unsigned> expected = numbers;

  const double serial = seconds_for([&] { std::sort(expected.begin(), expected.end()); });
  const double parallel = ramie::run([&] { return seconds_for([&] { merge_sort(numbers, scratch); }); });
  const bool same = numbers == expected;
  std::printf("%d numbers, %s std::sort: %.3f s against its %.3f s\n", *count,
              same ? "the same order as" : "NOT in the order of", parallel, serial);
  return same ? 0 : 1;
}
