#include "src/diagnostics/symbols.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string_view>

#ifdef RAMIE_BACKTRACE_HEADER
#include RAMIE_BACKTRACE_HEADER
#endif

namespace ramie::detail {
namespace {

std::string demangled(const char* name) {
  if (name == nullptr) return "??";
  if (!std::string_view(name).starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name, nullptr, nullptr, nullptr),
                                                    std::free);
  return text ? text.get() : name;
}

Symbol from_dynamic_linker(std::uintptr_t address) {
  Dl_info info{};
  void* module = nullptr;
  dladdr1(reinterpret_cast<void*>(address), &info, &module, RTLD_DL_LINKMAP);  // NOLINT(*-int-to-ptr)
  const std::string_view path = info.dli_fname != nullptr ? info.dli_fname : "";
  char offset[24];
  std::snprintf(offset, sizeof offset, "+%#lx",
                address - (module != nullptr ? static_cast<link_map*>(module)->l_addr : 0));
  return {demangled(info.dli_sname), std::string(path.substr(path.rfind('/') + 1)) + offset};
}

#ifdef RAMIE_BACKTRACE_HEADER

void refine(std::uintptr_t address, std::vector<Symbol>& symbols) {
  const auto ignore = [](void*, const char*, int) {};
  static backtrace_state* const state = backtrace_create_state(nullptr, 1, ignore, nullptr);
  if (state == nullptr) return;

  const auto name = [](void* symbol, std::uintptr_t, const char* text, std::uintptr_t, std::uintptr_t) {
    if (text != nullptr) static_cast<Symbol*>(symbol)->function = demangled(text);
  };
  backtrace_syminfo(state, address, name, ignore, &symbols.front());

  std::vector<Symbol> lines;
  const auto add = [](void* list, std::uintptr_t, const char* file, int line, const char* function) {
    if (file == nullptr) return 0;
    static_cast<std::vector<Symbol>*>(list)->push_back(
        {demangled(function), file + (':' + std::to_string(line))});
    return 0;
  };
  backtrace_pcinfo(state, address, add, ignore, &lines);
  if (lines.empty()) return;
  // Debug information gives a local function its bare name; the symbol table has its scope too.
  if (lines.back().function.find('(') == std::string::npos || lines.back().function == "operator()") {
    lines.back().function = symbols.front().function;
  }
  symbols = std::move(lines);
}

#else

void refine(std::uintptr_t /*address*/, std::vector<Symbol>& /*symbols*/) {}

#endif

}  // namespace

std::vector<Symbol> symbols_at(std::uintptr_t return_address) {
  const std::uintptr_t call = return_address - 1;
  std::vector<Symbol> symbols{from_dynamic_linker(call)};
  refine(call, symbols);
  return symbols;
}

}  // namespace ramie::detail
