// A three-stage pipeline that counts primes: one fiber cuts the numbers into ranges, a fiber for each
// processor searches them, and the first fiber adds up the findings and reports progress once a second.
//
//   pipeline [limit]

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <string_view>
#include <vector>

#include <ramie/ramie.hpp>

using namespace ramie;
using namespace std::chrono_literals;

namespace {

struct Range {
  long first;
  long last;
};

struct Findings {
  long searched = 0;
  long primes = 0;
  long largest = 0;
};

bool is_prime(long n) {
  for (long divisor = 2; divisor * divisor <= n; ++divisor) {
    if (n % divisor == 0) return false;
  }
  return n >= 2;
}

Findings search(Range range) {
  Findings found{.searched = range.last - range.first + 1};
  for (long n = range.first; n <= range.last; ++n) {
    if (!is_prime(n)) continue;
    ++found.primes;
    found.largest = n;
  }
  return found;
}

Receiver<Range> cut_into_ranges(long limit) {
  constexpr long step = 5000;
  const Chan<Range> ranges;
  go([ranges, limit] {
    for (long first = 1; first <= limit; first += step)
      ranges.send({first, std::min(first + step - 1, limit)});
    ranges.close();
  });
  return ranges;
}

Receiver<Findings> search_in_parallel(const Receiver<Range>& ranges) {
  const Chan<Findings> findings(procs());
  go([ranges, findings] {
    std::vector<Task<void>> searchers(procs());
    for (auto& searcher : searchers) {
      searcher = spawn([&] {
        for (const Range range : ranges) findings.send(search(range));
      });
    }
    for (auto& searcher : searchers) searcher.join();
    findings.close();  // Only once every sender is done.
  });
  return findings;
}

Findings add_up(const Receiver<Findings>& findings, long limit) {
  const Ticker progress(1s);
  Findings total;
  bool open = true;
  const auto add = [&](std::optional<Findings> found) {
    open = found.has_value();
    if (!found) return;
    total.searched += found->searched;
    total.primes += found->primes;
    total.largest = std::max(total.largest, found->largest);
  };
  const auto report = [&] { std::printf("%ld%% searched\n", total.searched * 100 / limit); };
  while (open) select(on_recv(findings, add), on_recv(progress, report));
  return total;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view text = argc > 1 ? argv[1] : "5000000";
  long limit = 0;
  const char* end = std::from_chars(text.begin(), text.end(), limit).ptr;
  if (argc > 2 || end != text.end() || limit < 2 || limit > 1'000'000'000'000) {
    std::fputs("usage: pipeline [limit], where limit is a whole number from 2 to 1000000000000\n", stderr);
    return 2;
  }
  const Findings total = run([limit] { return add_up(search_in_parallel(cut_into_ranges(limit)), limit); });
  std::printf("%ld primes up to %ld; the largest is %ld\n", total.primes, limit, total.largest);
}
