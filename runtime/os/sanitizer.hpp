#pragma once

// What the sanitizers and Valgrind are told. They are found at run time, so one build of the library serves
// programs with and without them.
//
// To ThreadSanitizer each fiber is a thread, and the scheduler is invisible: a switch orders nothing, so two
// fibers race even on one processor. What does order them is reported: a spawn, a wake-up, a cancellation, IO
// and every SyncAtomic. With RAMIE_SANITIZE_RUNTIME the scheduler is checked instead, and switches do order.

#include <cstddef>
#include <span>

#include <ramie/detail/sync_atomic.hpp>

namespace ramie::detail::sanitizer {

/// Whether any of the calls below does anything.
bool active() noexcept;

inline bool has_tsan() noexcept { return tsan_acquire != nullptr; }

/// Threads that a sanitizer keeps for itself.
std::size_t own_threads() noexcept;

/// One flow of control: a fiber, a generator, or a thread on its own stack, which needs no open(). It sees
/// whatever happens_before() its address each time that it arrives.
struct Flow {
  // Where it left off, which for a fiber may be inside a generator.
  const void* bottom = nullptr;
  std::size_t size = 0;
  void* fake_stack = nullptr;
  void* tsan_fiber = nullptr;

  /// Set in a worker's home context.
  const void* runtime = nullptr;

  // What open() has made or registered. LeakSanitizer scans the roots.
  void* own_tsan_fiber = nullptr;
  std::span<const std::byte> stack_root;
  std::span<const std::byte> fake_stack_root;
  unsigned long valgrind_id = 0;
};

/// Before anything is written to the stack.
void open(Flow& flow, std::byte* top, std::size_t size) noexcept;
/// After open(): what ThreadSanitizer's reports call it. They keep 63 characters.
void set_name(Flow& flow, const char* name) noexcept;
/// From another flow, once this one has ended.
void close(Flow& flow) noexcept;

/// Just before a jump. `from` is null if it is ending.
void leave(Flow* from, Flow& to) noexcept;
/// Just after a jump. `from` is null if it has ended.
void arrive(Flow& self, Flow* from) noexcept;

/// Around the life of a mapping of fiber records, whose closures own memory and pass from fiber to fiber.
void add_records(const void* begin, std::size_t size) noexcept;
void remove_records(const void* begin, std::size_t size) noexcept;

/// An ordering that ThreadSanitizer cannot see for itself.
inline void happens_before(const void* address) noexcept {
  if (has_tsan()) [[unlikely]]
    tsan_release(const_cast<void*>(address));
}

inline void happens_after(const void* address) noexcept {
  if (has_tsan()) [[unlikely]]
    tsan_acquire(const_cast<void*>(address));
}

/// ThreadSanitizer holds a signal's handler back until the thread next calls libc, which a thread that sleeps
/// in a direct system call never does.
void run_held_signal_handlers() noexcept;

/// While it lives, ThreadSanitizer ignores the flow: the runtime's own locks order no fibers, and its calls
/// of malloc and memcpy race with nothing.
class Unseen {
 public:
  Unseen() noexcept { begin(); }
  Unseen(const Unseen&) = delete;
  Unseen& operator=(const Unseen&) = delete;
  ~Unseen() { end(); }

  static void begin() noexcept {
    if (has_tsan()) [[unlikely]]
      hide();
  }
  static void end() noexcept {
    if (has_tsan()) [[unlikely]]
      reveal();
  }

 private:
  [[gnu::cold]] static void hide() noexcept;
  [[gnu::cold]] static void reveal() noexcept;
};

/// While it lives, the calling thread runs the fibers of `runtime` from `flow`. Afterwards it sees all that
/// they did.
class Home {
 public:
  Home(Flow& flow, const void* runtime) noexcept;
  Home(const Home&) = delete;
  Home& operator=(const Home&) = delete;
  ~Home();

 private:
  const void* runtime_;
};

}  // namespace ramie::detail::sanitizer
