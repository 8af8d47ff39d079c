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

/// Which base a word differs from, and in how many bytes: 0, 2, 4 or 8.
struct Code {
  unsigned bits;

  [[nodiscard]] std::size_t base() const noexcept { return bits & 3; }
  [[nodiscard]] std::size_t length() const noexcept { return (1U << (bits >> 2 & 3)) & ~1U; }
};

struct Discarded {
  Discarded* next;
};
Discarded* discarded = nullptr;

/// For each small number of words, the first stack that was packed with as many. They are never freed.
std::array<const Word*, page_size / sizeof(Word)> models{};

/// What the words of one stack are compared with.
class Reference {
 public:
  Reference(const std::byte* top, std::size_t words, const void* record) noexcept
      : model_(words < models.size() ? models[words] : nullptr),
        top_(address_of(top - 1)),
        record_(address_of(record)) {}

  [[nodiscard]] Bases bases(std::size_t index) const noexcept {
    const Word some_code = reinterpret_cast<Word>(&Image::free_discarded);
    return {0, top_, record_, model_ != nullptr ? model_[index] : some_code};
  }

 private:
  const Word* model_;
  Word top_;
  Word record_;
};

Code code_for(Word word, const Bases& bases) noexcept {
  unsigned nearest = 0;
  for (unsigned base = 1; base < bases.size(); ++base) {
    if ((word ^ bases[base]) < (word ^ bases[nearest])) nearest = base;
  }
  const Word difference = word ^ bases[nearest];
  const unsigned length =
      unsigned{difference != 0} + unsigned{difference >> 16 != 0} + unsigned{difference >> 32 != 0};
  return {nearest | length << 2};
}

/// In assembly, because a sanitizer would object to reading another fiber's padding.
Word word_at(std::span<const std::byte> bytes, std::size_t index) noexcept {
  Word word = 0;
  asm volatile("movq (%1,%2,8), %0" : "=r"(word) : "r"(bytes.data()), "r"(index));
  return word;
}

/// False if `live` has to become a model and there is no memory.
bool ensure_model(std::span<const std::byte> live) noexcept {
  const std::size_t words = live.size() / sizeof(Word);
  if (words >= models.size() || models[words] != nullptr) return true;
  auto* model = static_cast<Word*>(std::malloc(live.size()));
  for (std::size_t i = 0; model != nullptr && i < words; ++i) model[i] = word_at(live, i);
  models[words] = model;
  return model != nullptr;
}

constexpr std::size_t code_bytes(std::size_t words) noexcept { return (words + 1) / 2; }

}  // namespace

Image* Image::of(std::span<const std::byte> live, const void* record) noexcept {
  if (!ensure_model(live)) return nullptr;
  const std::size_t words = live.size() / sizeof(Word);
  const Reference reference(live.data() + live.size(), words, record);
  std::size_t size = sizeof(Image) + code_bytes(words);
  for (std::size_t i = 0; i < words; ++i) size += code_for(word_at(live, i), reference.bases(i)).length();

  // Differences are copied a word at a time, so the last one needs room behind it.
  void* memory = std::calloc(1, size + sizeof(Word));
  if (memory == nullptr) return nullptr;
  auto* codes = static_cast<std::uint8_t*>(memory) + sizeof(Image);
  std::uint8_t* next = codes + code_bytes(words);
  for (std::size_t i = 0; i < words; ++i) {
    const Word word = word_at(live, i);
    const Bases bases = reference.bases(i);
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
  const Reference reference(top, words_, record);
  const auto* codes = reinterpret_cast<const std::uint8_t*>(this + 1);
  const std::uint8_t* next = codes + code_bytes(words_);

  for (std::size_t i = 0; i < words_;) {
    std::byte* target = top - (words_ - i) * sizeof(Word);
    const std::span words(chunk.data(), std::min(chunk.size(), words_ - i));
    for (Word& word : words) {
      const Code code{static_cast<unsigned>(codes[i / 2] >> i % 2 * 4)};
      word = 0;
      std::memcpy(&word, next, code.length());
      word ^= reference.bases(i)[code.base()];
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
