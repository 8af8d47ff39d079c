// Evaluates arithmetic: calculator "2 * (3 + 4)"
//
// The lexer is a plain loop that yields tokens, and the parser is plain recursive descent that asks for them.
// Neither is turned into a state machine, and no list of tokens is built.

#include <charconv>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <ramie/ramie.hpp>

namespace {

struct Token {
  static constexpr char number = '0';
  static constexpr char end = '\0';

  char kind = end;  // Or the operator itself.
  std::size_t position = 0;
  double value = 0;
};

[[noreturn]] void fail(std::size_t position, const std::string& problem) {
  throw std::invalid_argument("column " + std::to_string(position + 1) + ": " + problem);
}

ramie::Generator<Token> tokenize(std::string_view text) {
  return [text](auto& yield) {
    constexpr std::string_view blanks = " \t\r\n";
    for (std::size_t at = 0; (at = text.find_first_not_of(blanks, at)) != std::string_view::npos;) {
      if (std::string_view("+-*/()").find(text[at]) != std::string_view::npos) {
        yield({text[at], at});
        ++at;
        continue;
      }
      double value = 0;
      const auto [rest, error] = std::from_chars(text.data() + at, text.data() + text.size(), value);
      if (error != std::errc{})
        fail(at, "not a number in range, nor one of + - * / ( )");  // Reaches the parser.
      yield({Token::number, at, value});
      at = static_cast<std::size_t>(rest - text.data());
    }
    yield({Token::end, text.size()});
  };
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokenize(text)) { advance(); }

  double evaluate() {
    const double value = sum(0);
    if (token_.kind != Token::end) fail(token_.position, "expected an operator");
    return value;
  }

 private:
  static constexpr int deepest = 1'000;

  void advance() { token_ = tokens_.next().value_or(token_); }

  bool accept(char kind) {
    if (token_.kind != kind) return false;
    advance();
    return true;
  }

  double sum(int depth) {
    for (double value = product(depth);;) {
      if (accept('+')) {
        value += product(depth);
      } else if (accept('-')) {
        value -= product(depth);
      } else {
        return value;
      }
    }
  }

  double product(int depth) {
    for (double value = factor(depth);;) {
      if (accept('*')) {
        value *= factor(depth);
      } else if (accept('/')) {
        value /= factor(depth);
      } else {
        return value;
      }
    }
  }

  double factor(int depth) {
    const Token first = token_;
    if (depth > deepest) fail(first.position, "nested too deeply");
    if (accept(Token::number)) return first.value;
    if (accept('-')) return -factor(depth + 1);
    if (accept('+')) return factor(depth + 1);
    if (!accept('(')) fail(first.position, "expected a number or (");
    const double value = sum(depth + 1);
    if (!accept(')')) fail(token_.position, "expected )");
    return value;
  }

  ramie::Generator<Token> tokens_;
  Token token_;
};

}  // namespace

int main(int argc, char** argv) {
  std::vector<const char*> expressions(argv + 1, argv + argc);
  if (expressions.empty()) expressions = {"2 * (3 + 4)", "1.5e3 / -(2 - 6)"};

  int status = 0;
  for (const char* expression : expressions) {
    try {
      std::printf("%s = %.15g\n", expression, Parser(expression).evaluate());
    } catch (const std::invalid_argument& error) {
      std::fflush(stdout);
      std::fprintf(stderr, "%s: %s\n", expression, error.what());
      status = 1;
    }
  }
  return status;
}
