#include "runtime/os/lock_user.hpp"

#include <new>

#include <ramie/detail/biased_lock.hpp>

#include "runtime/os/barrier.hpp"
#include "runtime/os/sanitizer.hpp"

namespace ramie::detail {
namespace {

constinit LockUser other_threads;
constinit Atomic<WorkerLockUser*> newest_user{nullptr};

WorkerLockUser* reuse_or_make_user() noexcept {
  for (WorkerLockUser* user = newest_user.load(acquire); user != nullptr; user = user->next) {
    if (!user->in_use.load(relaxed) && !user->in_use.exchange(true, acquire)) return user;
  }
  auto* user = new (std::nothrow) WorkerLockUser;
  while (user != nullptr && !newest_user.compare_exchange_weak(user->next, user, release, relaxed)) {
  }
  return user;
}

}  // namespace
}  // namespace ramie::detail

extern "C" {
// this_lock_user() names it in assembly, which link-time optimisation does not read.
[[gnu::used, gnu::visibility("default")]] constinit thread_local ramie::detail::LockUser* ramie_lock_user =
    &ramie::detail::other_threads;
}

namespace ramie::detail {

WorkerLockUser* WorkerLockUser::current() noexcept {
  LockUser& user = this_lock_user();
  return &user != &other_threads ? static_cast<WorkerLockUser*>(&user) : nullptr;
}

WorkerLockUser* WorkerLockUser::join(void (*on_friction)() noexcept) noexcept {
  WorkerLockUser* user = reuse_or_make_user();
  if (user == nullptr) return nullptr;
  user->on_friction = on_friction;
  // ThreadSanitizer orders fibers by the address of the lock that they take.
  user->may_be_favoured = SplitBarrier().is_lopsided() && !sanitizer::has_tsan();
  ramie_lock_user = user;
  return user;
}

void WorkerLockUser::leave() noexcept {
  WorkerLockUser* user = current();
  ramie_lock_user = &other_threads;
  if (user != nullptr) user->in_use.store(false, release);  // Its next thread inherits the biases.
}

void WorkerLockUser::add_friction(Duration lost) noexcept {
  const auto steps = friction / notable_friction;
  friction += lost;
  if (friction / notable_friction != steps) on_friction();
}

}  // namespace ramie::detail
