#include <cstdint>
#include <vector>

#include "tests/stacks/stacks.hpp"
#include "tests/support/process.hpp"

namespace ramie::test {
namespace {

TEST(Stack, IsAsLargeAsItsFiberAsks) {
  run({.stack_size = 32 << 10}, [] { spawn({.stack_size = 4 << 20}, [] { use_stack(3 << 20); }).join(); });
}

TEST(Stack, LeavesNoMappingAfterShutdown) {
  const void* frame = run([] { return spawn([] { return __builtin_frame_address(0); }).join(); });
  EXPECT_FALSE(detail::Slot::at(frame));
}

TEST(Stack, IsUnmappedUnderAnAddressSpaceLimitOfAnySize) {
  using detail::Slab;
  constexpr std::size_t spare = 1'000;  // A share of the limit, which need not be whole pages.
  auto slab = Slab::map(detail::SlotLayout::for_stack(16 << 10), 1, Slab::Tops::aligned, spare);
  ASSERT_NE(slab, nullptr);
  std::byte* page = slab->slot(slab->blocks()[0], 0).stack_pages().begin;
  *page = std::byte{1};
  ASSERT_TRUE(is_resident(page));
  slab.reset();
  EXPECT_FALSE(is_resident(page));
}

TEST(Stack, MemoryGoesBackAfterABurstOfDeepFibers) {
  run([] {
    const int fibers = scaled(1'000);
    std::vector<std::uintptr_t> deepest(fibers);
    const Chan<int> gate;
    WaitGroup started;
    started.add(fibers);
    const long page_tables = status_bytes("VmPTE:");
    for (std::uintptr_t& address : deepest) {
      go([&, gate] {
        address = use_stack(64 << 10);
        started.done();
        static_cast<void>(gate.recv());
      });
    }
    started.wait();
    const long grown = status_bytes("VmPTE:") - page_tables;
    gate.close();

    const auto is_back = [&] {
      int kept = 0;
      for (const std::uintptr_t address : deepest) kept += is_resident(reinterpret_cast<void*>(address));
      const bool tables_freed = status_bytes("VmPTE:") - page_tables < grown / 2;
      return kept <= fibers / 20 && (tables_freed || under_asan || under_tsan);
    };
    while (!is_back()) sleep_for(50ms);
  });
}

}  // namespace
}  // namespace ramie::test
