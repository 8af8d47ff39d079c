#pragma once

// The system calls that make stacks. None touches errno or allocates, so a signal handler may use them.

#include <cstddef>
#include <cstdint>
#include <span>

namespace ramie::detail {

inline constexpr std::size_t page_size = 4096;
/// The addresses that one page of page table maps.
inline constexpr std::size_t page_table_span = std::size_t{2} << 20;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) noexcept {
  return (value + unit - 1) / unit * unit;
}

inline std::uintptr_t address_of(const void* pointer) noexcept {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// Whole pages. Laid out as an `iovec`.
struct Pages {
  std::byte* begin = nullptr;
  std::size_t size = 0;

  [[nodiscard]] std::byte* end() const noexcept { return begin + size; }
  [[nodiscard]] bool contains(const void* address) const noexcept {
    return address_of(address) - address_of(begin) < size;
  }
};

enum class Access : std::uint8_t { none = 0, read = 1, read_write = 3 };

/// The kernel's numbers, which older headers lack.
enum class Advice : std::uint8_t {
  drop = 4,
  no_huge_pages = 15,
  install_markers = 102,
  remove_markers = 103,
};

/// Address space that costs memory only where it is touched. Empty if the system refuses.
Pages map_pages(std::size_t size) noexcept;
void unmap_pages(Pages pages) noexcept;

/// Makes `pages` as map_pages() left them: no memory, no guard of either kind, and no page table.
bool reset_pages(Pages pages) noexcept;

bool protect(Pages pages, Access access) noexcept;
bool advise(Pages pages, Advice advice) noexcept;

/// Advises all of `list`, in one system call if it can.
bool advise_each(std::span<const Pages> list, Advice advice) noexcept;

/// What `ulimit -v` allows, in bytes; 0 if there is no limit.
std::size_t address_space_limit() noexcept;

/// `vm.max_map_count`.
std::size_t mapping_limit() noexcept;

}  // namespace ramie::detail
