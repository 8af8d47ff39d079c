#include "runtime/stack/image.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "runtime/stack/pages.hpp"

namespace ramie::detail {
namespace {

using Word = std::uint64_t;
using Bases = std::array<Word, 4>;

/// Which base a word differs from, and in how many bytes: 1, 2, 4 or 8.
struct Code {
  unsigned bits;

  [[nodiscard]] std::size_t base() const noexcept { return bits & 3; }
  [[nodiscard]] std::size_t length() const noexcept { return std::size_t{1} << (bits >> 2 & 3); }
};

struct Discarded {
  Discarded* next;
};
Discarded* discarded = nullptr;

Bases bases_for(const std::byte* top, const void* record) noexcept {
  return {0, address_of(top - 1), address_of(record), reinterpret_cast<Word>(&Image::free_discarded)};
}

Code code_for(Word word, const Bases& bases) noexcept {
  unsigned nearest = 0;
  for (unsigned base = 1; base < bases.size(); ++base) {
    if ((word ^ bases[base]) < (word ^ bases[nearest])) nearest = base;
  }
  const Word difference = word ^ bases[nearest];
  const unsigned log_length = difference >> 32 != 0   ? 3
                              : difference >> 16 != 0 ? 2
                              : difference >> 8 != 0  ? 1
                                                      : 0;
  return {nearest | log_length << 2};
}

/// In assembly, because a sanitizer would object to reading another fiber's padding.
Word word_at(std::span<const std::byte> bytes, std::size_t index) noexcept {
  Word word = 0;
  asm volatile("movq (%1,%2,8), %0" : "=r"(word) : "r"(bytes.data()), "r"(index));
  return word;
}

constexpr std::size_t code_bytes(std::size_t words) noexcept { return (words + 1) / 2; }

}  // namespace

Image* Image::of(std::span<const std::byte> live, const void* record) noexcept {
  const Bases bases = bases_for(live.data() + live.size(), record);
  const std::size_t words = live.size() / sizeof(Word);
  std::size_t size = sizeof(Image) + code_bytes(words);
  for (std::size_t i = 0; i < words; ++i) size += code_for(word_at(live, i), bases).length();

  // Differences are copied a word at a time, so the last one needs room behind it.
  void* memory = std::calloc(1, size + sizeof(Word) - 1);
  if (memory == nullptr) return nullptr;
  auto* codes = static_cast<std::uint8_t*>(memory) + sizeof(Image);
  std::uint8_t* next = codes + code_bytes(words);
  for (std::size_t i = 0; i < words; ++i) {
    const Word word = word_at(live, i);
    const Code code = code_for(word, bases);
    const Word difference = word ^ bases[code.base()];
    codes[i / 2] |= code.bits << i % 2 * 4;
    std::memcpy(next, &difference, sizeof difference);
    next += code.length();
  }
  return ::new (memory) Image(words);
}

bool Image::restore(std::byte* top, const void* record, OwnMemory& memory) const noexcept {
  static std::array<Word, page_size / sizeof(Word)> chunk;  // The caller's stack may be nearly full.
  const Bases bases = bases_for(top, record);
  const auto* codes = reinterpret_cast<const std::uint8_t*>(this + 1);
  const std::uint8_t* next = codes + code_bytes(words_);

  for (std::size_t i = 0; i < words_;) {
    std::byte* target = top - (words_ - i) * sizeof(Word);
    const std::span words(chunk.data(), std::min(chunk.size(), words_ - i));
    for (Word& word : words) {
      const Code code{static_cast<unsigned>(codes[i / 2] >> i % 2 * 4)};
      std::memcpy(&word, next, sizeof word);
      word = (word & ~Word{0} >> (64 - 8 * code.length())) ^ bases[code.base()];
      next += code.length();
      ++i;
    }
    if (!memory.write(target, std::as_bytes(words))) return false;
  }
  return true;
}

void Image::discard() noexcept { discarded = ::new (this) Discarded{discarded}; }

void Image::free_discarded() noexcept {
  while (discarded != nullptr) std::free(std::exchange(discarded, discarded->next));
}

}  // namespace ramie::detail
