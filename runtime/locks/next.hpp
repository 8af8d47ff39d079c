#pragma once

// The definition that an interposed libc function stands in front of: a sanitizer's interceptor, or libc's.

#include <atomic>

// Hidden, because "next" depends on which shared library asks: each has a copy of its own.
#pragma GCC visibility push(hidden)
namespace ramie::detail {

/// Never null: it ends the process, saying why, if there is neither a definition to look up nor `linked`.
void* find_next(const char* name, void* linked) noexcept;

/// Whether the dynamic linker sends calls of `name` to Ramie before libc.
bool is_interposed(const char* name) noexcept;

template <class Signature>
class Next {
 public:
  /// A static executable has nothing to look up, so it uses `linked`, libc's internal name for the function.
  constexpr explicit Next(const char* name, void (*linked)() = nullptr) noexcept
      : name_(name), linked_(linked) {}

  [[gnu::always_inline]] auto operator()(auto... arguments) {
    Signature* function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) [[unlikely]]
      function = bind();
    return function(arguments...);
  }

  [[gnu::cold, gnu::noinline]] Signature* bind() noexcept {
    auto* function = reinterpret_cast<Signature*>(find_next(name_, reinterpret_cast<void*>(linked_)));
    function_.store(function, std::memory_order_relaxed);
    return function;
  }

 private:
  std::atomic<Signature*> function_{nullptr};
  const char* name_;
  void (*linked_)();
};

}  // namespace ramie::detail
#pragma GCC visibility pop

// The type of a libc function carries attributes that a template argument drops.
#pragma GCC diagnostic ignored "-Wignored-attributes"

/// Defines `next_<name>`, and binds it at start-up, because a signal handler must not call dlsym().
#define RAMIE_NEXT(name)                                                       \
  inline constinit ::ramie::detail::Next<decltype(::name)> next_##name{#name}; \
  inline const bool name##_is_bound = next_##name.bind() != nullptr

/// Defines `next_<name>` for a pthread function, which works in a static executable too.
#define RAMIE_NEXT_PTHREAD(name)             \
  extern "C" [[gnu::weak]] void ___##name(); \
  inline constinit ::ramie::detail::Next<decltype(::name)> next_##name { #name, ___##name }

/// Marks an interposer: other libraries must find it, and link-time optimisation must keep it whole.
#define RAMIE_INTERPOSER extern "C" [[gnu::used, gnu::noinline, gnu::visibility("default")]]
