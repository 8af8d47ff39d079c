#include <atomic>

#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

/// Spawns its successor under two leaves until told to stop, so the queue never drains to its oldest fiber.
void branch_until(const std::atomic<bool>& stop, Event& stopped) {
  if (stop) return stopped.set();
  go([&] { branch_until(stop, stopped); });
  go([] {});
  go([] {});
}

TEST(Scheduling, AnEndlessChainThatBranchesStarvesNoOlderSpawn) {
  std::atomic<bool> stop = false;
  Event stopped;
  run([&] {
    go([&] { stop = true; });
    go([&] { branch_until(stop, stopped); });
    // Fibers that wake would disturb the chain, so the only timer is the one that ends a failure.
    EXPECT_TRUE(stopped.wait_for(30s));
    stop = true;
  });
}

}  // namespace
}  // namespace ramie::test
