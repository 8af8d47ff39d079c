#include "runtime/fiber/compact.hpp"

#include <malloc.h>

#include <new>
#include <utility>

#include "runtime/fiber/fault_handler.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/stack/stack_locks.hpp"
#include "runtime/stack/wards.hpp"

namespace ramie::detail {
namespace {

/// Past this many resident stacks, whoever adds one helps with the packing, and so cannot outrun it.
constexpr std::size_t crowd = 8'192;

/// Null until the first compact fiber starts, and never destroyed. Under the packing lock.
Wards* wards = nullptr;

const std::byte* surrender(Waiter& tenant) noexcept {
  if (!tenant.state.mark_seen() || !tenant.state.try_freeze()) return nullptr;
  Fiber& fiber = Fiber::of(tenant);
  const ResumePoint point = fiber.resume_point.load(acquire);  // Pairs with arrive().
  // The kernel cannot wait on a pthread lock that lives on a packed stack.
  const bool may_pack = !point.is_absent() && fiber.compact && fiber.thread_locks == 0;
  if (may_pack) {
    fiber.packed = true;
    fiber.resume_point.store(point.via_home(), relaxed);
  }
  tenant.state.thaw();
  return may_pack ? static_cast<const std::byte*>(point.context()) : nullptr;
}

bool visit_next_ward() noexcept {
  static bool warned = false;
  if (!wards->visit_is_due()) return false;
  const bool safe = fault_handler_is_installed();
  if (!safe && !std::exchange(warned, true)) {
    report(
        "compact fibers are not packed, as SIGSEGV has a new handler; install yours before the runtime "
        "starts");
  }
  wards->visit_next(safe ? surrender : [](Waiter&) noexcept -> const std::byte* { return nullptr; });
  return true;
}

void help_if_crowded() noexcept {
  // Each resident stack takes two visits, and may have a ward to itself.
  for (int visits = 0; visits < 3 && wards->resident() > crowd; ++visits) {
    if (!visit_next_ward()) return;
  }
}

}  // namespace

bool pack_idle_fibers(TimePoint stop_at) noexcept {
  for (;;) {
    Locked locked(stack_locks.packing);
    if (wards == nullptr) return false;
    if (real_now() < stop_at && visit_next_ward()) continue;
    const bool more = wards->resident() != 0;
    const bool heap_shrank = wards->tidy();
    locked.unlock();
    if (heap_shrank) malloc_trim(0);
    return more;
  }
}

void start_compact(Fiber& fiber) noexcept {
  const Locked locked(stack_locks.packing);
  if (wards == nullptr) wards = new (std::nothrow) Wards;
  // A sanitizer cannot take a fault in the middle of its own work, nor find the pointers in an image.
  fiber.compact = !sanitizer::active() && wards != nullptr && wards->admit(fiber, fiber.stack);
  if (fiber.compact) help_if_crowded();
}

void Waiter::unpack() noexcept {
  const Locked locked(stack_locks.packing);
  wards->unpack(Fiber::of(*this).stack.top - 1);
  packed = false;
}

void resume_packed(Fiber& fiber) noexcept {
  fiber.unpack();
  const Locked locked(stack_locks.packing);
  help_if_crowded();
}

void end_compact(Fiber& fiber) noexcept {
  Locked locked(stack_locks.packing);
  wards->discharge(fiber.stack);
  // A crowd that wakes only to end would otherwise leave a page each in the pool, more than it ever took.
  const bool pool_has_grown = wards->crowd_has_left(crowd);
  locked.unlock();
  if (pool_has_grown) StackPool::wipe_all();
}

bool unpack_for_fault(const void* address) noexcept {
  [[gnu::tls_model("initial-exec")]] static thread_local std::uint64_t changes_seen = 0;
  if (!Slot::at(address)) return false;
  const Locked locked(stack_locks.packing);
  if (wards == nullptr) return false;
  wards->unpack(address);
  // If nothing has changed since this thread last retried, the fault has another cause.
  return std::exchange(changes_seen, wards->changes()) != wards->changes();
}

}  // namespace ramie::detail
