// pthread_once(), and so std::call_once; and the guards of function-local statics. An initialiser that is
// running counts as a lock. libc offers no way to wait for one with a time limit, so the protocol is here;
// its bits are glibc's and libstdc++'s.

#include <cxxabi.h>
#include <linux/futex.h>
#include <pthread.h>

#include <atomic>
#include <climits>
#include <mutex>

#include "runtime/locks/locking.hpp"
#include "runtime/locks/next.hpp"
#include "runtime/os/syscall.hpp"

namespace ramie::detail {

void link_initialisers() noexcept {}

namespace {

class Initialisation {
 public:
  static Initialisation of_static(__cxxabiv1::__guard* guard) noexcept {
    return {reinterpret_cast<int*>(guard), {.done = 1, .running = 0x100, .awaited = 0x10000}};
  }

  /// A run that a fork() interrupted has another generation's mark, and starts again.
  static Initialisation of_once(pthread_once_t* once) noexcept {
    return {once,
            {.done = once_done, .running = static_cast<int>(fork_generation() << 3U | 1U), .awaited = 4}};
  }
  static constexpr int once_done = 2;

  /// Waits for a run that is under way. True if the caller is to run the initialiser, and then call end().
  bool begin() noexcept {
    const auto attempt = [this](Duration patience) { return try_begin(patience); };
    const auto block = [this] {
      int result = EBUSY;
      while (result == EBUSY) result = try_begin(1h);
      return result;
    };
    Worker* worker = worker_of_fiber();
    const int result =
        worker != nullptr ? take_lock(*worker, word_, CLOCK_MONOTONIC, nullptr, attempt, block) : block();
    sanitizer::happens_after(word_);
    return result == 0;
  }

  enum class Outcome : std::uint8_t { done, threw };

  void end(Outcome outcome) noexcept {
    sanitizer::happens_before(word_);
    release_lock(word_, parking_lot::Wake::all, [&] {
      const int before = std::atomic_ref(*word_).exchange(outcome == Outcome::done ? bits_.done : 0, release);
      if ((before & bits_.awaited) != 0) system_call(SYS_futex, word_, FUTEX_WAKE, INT_MAX);
      return 0;
    });
  }

 private:
  struct Bits {
    int done, running, awaited;
  };

  Initialisation(int* word, Bits bits) noexcept : word_(word), bits_(bits) {}

  /// A LockAttempt that gives EALREADY once the initialiser is done.
  int try_begin(Duration patience) noexcept {
    const std::atomic_ref word(*word_);
    for (int seen = word.load(acquire);;) {  // Pairs with end().
      if ((seen & bits_.done) != 0) return EALREADY;
      if ((seen & ~bits_.awaited) != bits_.running) {
        if (word.compare_exchange_weak(seen, bits_.running, acquire)) return 0;
      } else if (patience == 0ns) {
        return EBUSY;
      } else if (word.compare_exchange_weak(seen, seen | bits_.awaited, acquire)) {
        const timespec length = to_timespec(std::exchange(patience, 0ns));
        system_call(SYS_futex, word_, FUTEX_WAIT, seen | bits_.awaited, &length);
        seen = word.load(acquire);
      }
    }
  }

  int* word_;
  Bits bits_;
};

/// std::call_once passes its function in thread_local variables, which a neighbour's call overwrites.
bool begin_keeping_callable(Initialisation& initialisation) noexcept {
#if defined(__GLIBCXX__) && defined(_GLIBCXX_HAVE_TLS)
  void* callable = std::__once_callable;
  const auto call = std::__once_call;
  const bool runs = initialisation.begin();
  std::__once_callable = callable;
  std::__once_call = call;
  return runs;
#else
  return initialisation.begin();
#endif
}

[[gnu::noinline]] void run_once(pthread_once_t* once, void (*initialise)()) {
  struct Run {
    ~Run() { initialisation.end(outcome); }
    Initialisation initialisation;
    Initialisation::Outcome outcome = Initialisation::Outcome::threw;
  };
  Initialisation initialisation = Initialisation::of_once(once);
  if (!begin_keeping_callable(initialisation)) return;
  Run run{initialisation};
  initialise();
  run.outcome = Initialisation::Outcome::done;
}

}  // namespace
}  // namespace ramie::detail

using ramie::detail::Initialisation;

RAMIE_INTERPOSER int pthread_once(pthread_once_t* once, void (*initialise)()) {
  if ((std::atomic_ref(*once).load(std::memory_order_acquire) & Initialisation::once_done) == 0) [[unlikely]]
    ramie::detail::run_once(once, initialise);
  ramie::detail::sanitizer::happens_after(once);
  return 0;
}

// Clang links a ThreadSanitizer that defines these too into the executable. So they are weak, and the
// linker's --wrap sends the program's own calls to the second names.
// NOLINTBEGIN(bugprone-reserved-identifier)
namespace __cxxabiv1 {

RAMIE_INTERPOSER int __wrap___cxa_guard_acquire(__guard* guard) {
  return Initialisation::of_static(guard).begin() ? 1 : 0;
}

RAMIE_INTERPOSER void __wrap___cxa_guard_release(__guard* guard) noexcept {
  Initialisation::of_static(guard).end(Initialisation::Outcome::done);
}

RAMIE_INTERPOSER void __wrap___cxa_guard_abort(__guard* guard) noexcept {
  Initialisation::of_static(guard).end(Initialisation::Outcome::threw);
}

RAMIE_INTERPOSER [[gnu::weak]] int __cxa_guard_acquire(__guard* guard) {
  return __wrap___cxa_guard_acquire(guard);
}
RAMIE_INTERPOSER [[gnu::weak]] void __cxa_guard_release(__guard* guard) noexcept {
  __wrap___cxa_guard_release(guard);
}
RAMIE_INTERPOSER [[gnu::weak]] void __cxa_guard_abort(__guard* guard) noexcept {
  __wrap___cxa_guard_abort(guard);
}

}  // namespace __cxxabiv1
// NOLINTEND(bugprone-reserved-identifier)
