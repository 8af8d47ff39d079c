#pragma once

// The seam between the parallel loops' templates and src/parallel/, which deals out iterations by number.

#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>

#include <ramie/options.hpp>

namespace ramie::detail {

/// The iterations of a fiber's chunk that it has not begun. While a body waits, another fiber may take them.
struct Cursor {
  /// A type of its own, which no store in a body can alias. A loop whose body calls nothing opaque therefore
  /// keeps the cursor in registers, and vectorises.
  enum class Position : std::uint64_t {};

  Position next{};
  Position end{};
};

/// What a reduction has made of a run of consecutive iterations.
struct Partial {
  virtual ~Partial() = default;
  virtual void append(Partial& following) = 0;
};

class LoopBody {
 public:
  /// Runs the iterations from `begin` to the cursor's end. A reduction extends `partial`, or makes it.
  virtual void run(std::uint64_t begin, Cursor& cursor, std::unique_ptr<Partial>& partial) = 0;

 protected:
  ~LoopBody() = default;
};

/// Runs iterations 0 to `count`, of which there is at least one. Gives a reduction's result.
std::unique_ptr<Partial> run_loop(std::uint64_t count, LoopBody& body, SourceSite site);

/// What a loop from an `A` to a `B` gives its body: their common type, but signed if that can hold both.
template <std::integral A, std::integral B, class Common = std::common_type_t<A, B>>
using LoopIndex = std::conditional_t<std::is_unsigned_v<Common> && sizeof(Common) < sizeof(std::int64_t) &&
                                         (std::is_signed_v<A> || std::is_signed_v<B>),
                                     std::int64_t, Common>;

[[noreturn]] void throw_loop_too_long();

inline std::uint64_t count_iterations(std::integral auto first, std::integral auto last) {
  __extension__ using Wide = __int128;
  const Wide count = Wide{last} - Wide{first};
  if (count > Wide{UINT64_MAX}) throw_loop_too_long();
  return count > 0 ? static_cast<std::uint64_t>(count) : 0;
}

template <class Index, class Step>
[[gnu::always_inline]] inline void run_chunk(Index first, std::uint64_t begin, Cursor& cursor, Step&& step) {
  auto index = static_cast<Index>(static_cast<std::uint64_t>(first) + begin);
  std::uint64_t position = begin;
  do {
    cursor.next = Cursor::Position{++position};
    static_cast<void>(step(Index{index}));
    ++index;
  } while (position < static_cast<std::uint64_t>(cursor.end));
}

}  // namespace ramie::detail
