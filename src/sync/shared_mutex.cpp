// Readers count themselves under the guard, or from an overlap until the next writer, in stripes. A writer
// closes the lock, and from then on the readers that are in report under the guard; the last one hands the
// lock to the writer.
//
// A writer that leaves wakes the readers to try again, instead of letting them in: a reader that held the
// lock from a run queue would stop the next writer, and with it everybody, until its turn came.

#include <ramie/shared_mutex.hpp>

#include <stdexcept>

#include "runtime/os/fatal.hpp"
#include "src/sync/spin.hpp"

namespace ramie {

using namespace detail;

namespace {

constexpr WaitReason writing{.text = "SharedMutex::lock", .cancellable = false};
constexpr WaitReason reading{.text = "SharedMutex::lock_shared", .cancellable = false};

constexpr const char* unmatched_reader =
    "unlock_shared of an unlocked SharedMutex: each unlock_shared() needs a lock_shared() before it";

// A reader's note counts the times it was woken in vain. At this count it is let in.
constexpr std::uint32_t losses_before_admission = 3;

// How many brief pauses either side spends on the other before it parks.
constexpr int spins = 4;

bool is_starving_reader(std::uint32_t losses) { return losses >= losses_before_admission; }

}  // namespace

bool SharedMutex::try_write() noexcept {
  if (!closed_) {
    closed_ = true;
    holders_ += stripes_.close();
    if (holders_ < 0) fatal(unmatched_reader);
  }
  writer_next_ = writing_ || holders_ != 0;
  if (!writer_next_) writing_ = true;
  return !writer_next_;
}

bool SharedMutex::try_lock() noexcept {
  if (!writers_.try_lock()) return false;
  {
    WakeList woken;
    const Locked locked(guard_);
    if (try_write()) return true;
    writer_next_ = false;
    if (!writing_) release_readers(woken);
  }
  writers_.unlock();
  return false;
}

bool SharedMutex::lock_before(Clock::time_point deadline) noexcept {
  if (!writers_.try_lock() && !writers_.try_lock_until(deadline)) return false;
  for (int spin = 0; spin < spins; ++spin) {
    if (const Locked locked(guard_); try_write()) return true;
    if (!spinning_can_help()) break;
    pause_briefly();
  }
  {
    WakeList woken;
    Locked locked(guard_);
    if (try_write() || next_writer_.wait(guard_, locked, writing, deadline).status == WaitStatus::woken)
      return true;
    writer_next_ = false;
    if (!writing_) release_readers(woken);
  }
  writers_.unlock();
  return false;
}

void SharedMutex::unlock() {
  // Only the holder clears the flag, so it can read it without the guard.
  if (!writing_)
    throw std::logic_error("unlock of an unlocked SharedMutex: each unlock() needs a lock() before it");
  writers_.unlock();  // First, because the lock's next holder may destroy it.
  {
    WakeList woken;
    const Locked locked(guard_);
    writing_ = false;
    release_readers(woken);
    hand_to_writer(woken);
  }
  schedule_point();
}

void SharedMutex::hand_to_writer(WakeList& woken) noexcept {
  if (holders_ != 0) return;
  if (WaitNode* node = next_writer_.claim_one()) {
    writing_ = true;
    writer_next_ = false;
    woken.add(*node);
  }
}

void SharedMutex::release_readers(WakeList& woken) noexcept {
  while (WaitNode* node = readers_.claim_one()) {
    if (is_starving_reader(node->note)) ++holders_;
    woken.add(*node);
  }
  closed_ = writer_next_;
}

bool SharedMutex::lock_shared_contended(Clock::time_point deadline) noexcept {
  for (std::uint32_t losses = 0;; ++losses) {
    for (int spin = 0; spin < spins && spinning_can_help(); ++spin) {
      pause_briefly();
      if (try_lock_shared()) return true;
    }
    Locked locked(guard_);
    if (!closed_) {
      ++holders_;
      return true;
    }
    if (readers_.wait(guard_, locked, reading, deadline, losses).status != WaitStatus::woken) return false;
    if (is_starving_reader(losses)) return true;
  }
}

void SharedMutex::depart_under(SpinLock& guard) {
  WakeList woken;
  Locked locked(guard, Locked::already_held);
  if (holders_ == 0) holders_ = stripes_.close();  // They were opening just as this reader came or left.
  if (holders_ <= 0) {
    locked.unlock();
    throw std::logic_error(unmatched_reader);
  }
  --holders_;
  hand_to_writer(woken);
}

void SharedMutex::spread_readers() noexcept {
  if (procs() != 1) stripes_.open();
}

}  // namespace ramie
