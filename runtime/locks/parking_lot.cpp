#include "runtime/locks/parking_lot.hpp"

#include <array>
#include <memory>
#include <utility>

#include <ramie/blocking.hpp>
#include <ramie/detail/wait_queue.hpp>

#include "runtime/scheduler/worker.hpp"

namespace ramie::detail::parking_lot {
namespace {

constexpr WaitReason on_lock{.text = "a pthread lock or an initialiser", .cancellable = false};
constexpr WaitReason on_condition{.text = "a pthread condition variable", .cancellable = false};

struct Publication {
  const void* lock;
  const Fiber* holder;
  Publication* next;
};

struct alignas(64) Bucket {
  /// The link to the first publication that matches, or to the end. Null matches anything.
  Publication*& find(const void* object, const Fiber* holder) noexcept {
    Publication** link = &publications;
    for (; *link != nullptr; link = &(*link)->next) {
      const Publication& each = **link;
      if ((object == nullptr || each.lock == object) && (holder == nullptr || each.holder == holder)) break;
    }
    return *link;
  }

  /// The allocator is called outside the lock, here and in publish(), because it may take pthread locks.
  bool remove(const void* object, const Fiber* holder) noexcept {
    std::unique_ptr<Publication> found;
    const Locked locked(lock);
    Publication*& link = find(object, holder);
    if (link == nullptr) return false;
    found.reset(std::exchange(link, link->next));
    published_count.fetch_sub(1, relaxed);
    return true;
  }

  WaitStatus wait(Locked& locked, const void* object, const WaitReason& why, TimePoint deadline) noexcept {
    const Pin pin;
    return waiters.wait(locked, why, deadline, const_cast<void*>(object)).status;
  }

  void claim(const void* object, Wake how_many, WakeList& woken) noexcept {
    for (WaitNode* next = waiters.front(); next != nullptr;) {
      WaitNode& node = *std::exchange(next, next->next);
      if (node.data != object || !waiters.claim(node)) continue;
      woken.add(node);
      if (how_many == Wake::one) return;
    }
  }

  SpinLock lock;
  Atomic<std::uint32_t> listeners{0};
  std::uint64_t notifications = 0;
  std::uint64_t ever_published = 0;
  Publication* publications = nullptr;
  WaitQueue waiters;
};

constexpr int bucket_bits = 8;
constinit std::array<Bucket, 1 << bucket_bits> buckets{};

Bucket& bucket_of(const void* object) noexcept {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  return buckets[reinterpret_cast<std::uintptr_t>(object) * golden_ratio >> (64 - bucket_bits)];
}

/// A wait would do this itself, but by then the caller holds a bucket's lock.
void publish_own_locks() noexcept {
  Worker& worker = *Worker::current();
  worker.held_locks.publish(*worker.running_fiber());
}

}  // namespace

void publish(const void* lock, const Fiber& holder) noexcept {
  auto* publication = new Publication{lock, &holder, nullptr};  // NOLINT(*-exception-at-new): fatal is right.
  Bucket& bucket = bucket_of(lock);
  const Locked locked(bucket.lock);
  publication->next = std::exchange(bucket.publications, publication);
  ++bucket.ever_published;
  published_count.fetch_add(1, relaxed);
}

bool is_published_by(const void* lock, const Fiber& holder) noexcept {
  Bucket& bucket = bucket_of(lock);
  const Locked locked(bucket.lock);
  return bucket.find(lock, &holder) != nullptr;
}

bool unpublish(const void* lock, const Fiber* holder) noexcept {
  return bucket_of(lock).remove(lock, holder);
}

void unpublish_all(const Fiber& holder) noexcept {
  for (Bucket& bucket : buckets) {
    while (bucket.remove(nullptr, &holder)) {
      WakeList woken;
      const Locked locked(bucket.lock);
      bucket.waiters.claim_all(woken);
    }
  }
}

std::optional<std::uint64_t> mark_if_published(const void* lock) noexcept {
  Bucket& bucket = bucket_of(lock);
  const Locked locked(bucket.lock);
  if (bucket.find(lock, nullptr) == nullptr) return std::nullopt;
  return bucket.ever_published;
}

bool wait_for_holder(const void* lock, std::uint64_t mark, TimePoint deadline) noexcept {
  publish_own_locks();
  Bucket& bucket = bucket_of(lock);
  Locked locked(bucket.lock);
  if (bucket.ever_published != mark || bucket.find(lock, nullptr) == nullptr) return false;
  bucket.wait(locked, lock, on_lock, deadline);
  return true;
}

void wake(const void* object, Wake how_many) noexcept {
  Bucket& bucket = bucket_of(object);
  WakeList woken;
  const Locked locked(bucket.lock);
  bucket.claim(object, how_many, woken);
}

Listener::Listener(const void* condition) noexcept : condition_(condition) {
  Bucket& bucket = bucket_of(condition);
  const Locked locked(bucket.lock);
  bucket.listeners.fetch_add(1, relaxed);  // The caller's mutex publishes it to notify().
  notifications_ = bucket.notifications;
}

Listener::~Listener() { bucket_of(condition_).listeners.fetch_sub(1, relaxed); }

bool Listener::wait(TimePoint deadline) noexcept {
  publish_own_locks();
  Bucket& bucket = bucket_of(condition_);
  Locked locked(bucket.lock);
  return bucket.notifications != notifications_ ||
         bucket.wait(locked, condition_, on_condition, deadline) == WaitStatus::woken;
}

void notify(const void* condition, Wake how_many) noexcept {
  Bucket& bucket = bucket_of(condition);
  if (bucket.listeners.load(relaxed) == 0) return;
  WakeList woken;
  const Locked locked(bucket.lock);
  ++bucket.notifications;
  bucket.claim(condition, how_many, woken);
}

void forget_waiters() noexcept {
  for (Bucket& bucket : buckets) {
    bucket.lock.unlock();
    bucket.waiters = {};
  }
}

}  // namespace ramie::detail::parking_lot
