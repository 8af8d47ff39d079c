#include "runtime/fiber/fiber.hpp"

#include <cstdio>
#include <memory>
#include <utility>

namespace ramie::detail {
namespace {

/// Keeps a user's text on one line and inside its quotes.
std::string quoted(const std::string& text) {
  std::string out = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code < 0x20 || code == 0x7f) {
      char escape[5];
      std::snprintf(escape, sizeof escape, "\\x%02x", code);
      out += escape;
      continue;
    }
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  return out + '"';
}

}  // namespace

std::string Fiber::quoted_name() const {
  return extras != nullptr && !extras->name.empty() ? quoted(extras->name) : std::string();
}

void Fiber::drop_extras() noexcept {
  Locked locked(lock);
  const std::unique_ptr<FiberExtras> dropped(std::exchange(extras, nullptr));
  locked.unlock();
}

std::string Fiber::describe() const {
  std::string text = "fiber " + std::to_string(id);
  if (const std::string name = quoted_name(); !name.empty()) text += ' ' + name;
  return text + " (spawned at " + spawn_file + ':' + std::to_string(spawn_line) + ')';
}

}  // namespace ramie::detail
