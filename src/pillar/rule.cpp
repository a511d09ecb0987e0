#include "pillar/rule.hpp"

#include <cobble/limits.hpp>

#include "base/ascii.hpp"
#include "base/errors.hpp"
#include "base/json_member.hpp"
#include "base/text.hpp"

#include <array>
#include <charconv>
#include <clocale>
#include <cmath>
#include <compare>
#include <cstdlib>
#include <variant>

namespace cobble::pillar {
namespace {

constexpr std::size_t max_rule_bytes = 64 * kibibyte;
constexpr unsigned max_rule_depth = 64;

/// A long double holds every 64-bit integer. Null stands for a field that is absent, too.
struct Composite {
  auto operator<=>(const Composite&) const = default;
};
using Literal = std::variant<std::monostate, bool, long double, std::string, Composite>;

enum class Test : std::uint8_t { equal, unequal, at_most, at_least, below, above, begins };

/// The longer spellings come first.
constexpr std::array<std::pair<std::string_view, Test>, 9> tests{{{"==", Test::equal},
                                                                  {"=", Test::equal},
                                                                  {"!=", Test::unequal},
                                                                  {"<>", Test::unequal},
                                                                  {"<=", Test::at_most},
                                                                  {">=", Test::at_least},
                                                                  {"<", Test::below},
                                                                  {">", Test::above},
                                                                  {"starts_with", Test::begins}}};

bool passes(const Literal& value, Test test, const Literal& wanted) {
  if (value.index() != wanted.index()) {
    return test == Test::unequal && (value.index() != 0);
  }
  switch (test) {
    case Test::equal: return value == wanted;
    case Test::unequal: return value != wanted;
    case Test::at_most: return value <= wanted;
    case Test::at_least: return value >= wanted;
    case Test::below: return value < wanted;
    case Test::above: return value > wanted;
    case Test::begins: break;
  }
  return std::get<std::string>(value).starts_with(std::get<std::string>(wanted));
}

/// Unlike `std::from_chars`, it gives infinity for one that is too large.
long double number_of(std::string_view json) {
  static locale_t plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
  return ::strtold_l(std::string(json).c_str(), nullptr, plain);
}

Literal literal_of(std::string_view json) {
  JsonReader reader(json);
  switch (reader.peek()) {
    case JsonKind::string: return reader.string().value();
    case JsonKind::boolean: return json == "true";
    case JsonKind::number: return number_of(json);
    case JsonKind::object:
    case JsonKind::array: return Composite();
    default: return {};
  }
}

Literal member_at(std::string_view json, const std::vector<std::string>& path) {
  for (const std::string& wanted : path) {
    json = json_member(json, wanted);
  }
  return literal_of(json);
}

bool is_word_letter(char letter) { return is_letter_or_digit(letter) || letter == '_'; }

}  // namespace

struct Rule::Node {
  /// With no children, `all` is true and `any` is false.
  enum class Kind : std::uint8_t { all, any, none, url, age, metadata };

  Kind kind = Kind::all;
  std::vector<Node> children{};
  std::vector<std::string> path{};
  Test test = Test::equal;
  std::vector<Literal> wanted{};  // It holds if any of them passes.

  [[nodiscard]] bool holds(const Subject& subject) const {
    const auto child_holds = [&](const Node& child) { return child.holds(subject); };
    Literal value;
    switch (kind) {
      case Kind::all: return std::ranges::all_of(children, child_holds);
      case Kind::any: return std::ranges::any_of(children, child_holds);
      case Kind::none: return std::ranges::none_of(children, child_holds);
      case Kind::url: value = std::string(subject.url); break;
      case Kind::age: value = static_cast<long double>(subject.age.count()); break;
      case Kind::metadata: value = member_at(subject.metadata, path); break;
    }
    return std::ranges::any_of(wanted,
                               [&](const Literal& each) { return passes(value, test, each); });
  }
};

class Rule::Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  Result<Rule> run() {
    COBBLE_ASSIGN(Node root, sequence(Node::Kind::any, 0));
    if (rest_ = trim_start(rest_); !rest_.empty()) {
      return expected("'and', 'or' or the end");
    }
    rule_.root_ = std::make_shared<const Node>(std::move(root));
    return std::move(rule_);
  }

 private:
  [[nodiscard]] Error expected(std::string_view what) const {
    const std::string_view rest = trim_start(rest_);
    return fail(
        ErrorCode::invalid_argument, "the rule is wrong at position {}: expected {}, but found {}",
        text_.size() - rest.size() + 1, what, rest.empty() ? "the end" : quote(rest.substr(0, 20)));
  }

  /// A word is taken in either case, and only whole.
  bool take(std::string_view token) {
    rest_ = trim_start(rest_);
    const bool goes_on = is_word_letter(token.back()) && rest_.size() > token.size() &&
                         is_word_letter(rest_[token.size()]);
    const bool there = lower_case(rest_.substr(0, token.size())) == token && !goes_on;
    rest_.remove_prefix(there ? token.size() : 0);
    return there;
  }

  Result<Node> sequence(Node::Kind kind, unsigned depth) {
    Node node{.kind = kind};
    do {
      COBBLE_ASSIGN(node.children.emplace_back(),
                    kind == Node::Kind::any ? sequence(Node::Kind::all, depth) : term(depth));
    } while (take(kind == Node::Kind::any ? "or" : "and"));
    return node;
  }

  Result<Node> term(unsigned depth) {
    if (depth > max_rule_depth) {
      return expected(fmt::format("at most {} levels of nesting", max_rule_depth));
    }
    if (take("not")) {
      Node negation{.kind = Node::Kind::none};
      COBBLE_ASSIGN(negation.children.emplace_back(), term(depth + 1));
      return negation;
    }
    if (take("(")) {
      COBBLE_ASSIGN(Node inner, sequence(Node::Kind::any, depth + 1));
      return take(")") ? Result(std::move(inner)) : expected("')'");
    }
    if (const bool always = take("true"); always || take("false")) {
      return Node{.kind = always ? Node::Kind::all : Node::Kind::any};
    }
    return comparison();
  }

  Result<Node> field() {
    if (const bool is_url = take("url"); is_url || take("age")) {
      return Node{.kind = is_url ? Node::Kind::url : Node::Kind::age};
    }
    if (!take("metadata.")) {
      return expected("metadata.NAME, url, age, true, false, not or '('");
    }
    Node node{.kind = Node::Kind::metadata};
    for (bool more = true; more; rest_.remove_prefix(more ? 1 : 0)) {
      std::string& name = node.path.emplace_back();
      if (rest_.starts_with('"')) {
        COBBLE_ASSIGN(name, quoted());
      } else {
        name.assign(rest_.begin(), std::ranges::find_if_not(rest_, [](char letter) {
                      return is_word_letter(letter) || letter == '-' ||
                             static_cast<unsigned char>(letter) > 127;
                    }));
        rest_.remove_prefix(name.size());
        COBBLE_TRY(name.empty() ? expected("the name of a field") : Result<void>());
      }
      more = rest_.starts_with('.');
    }
    return node;
  }

  Result<Node> comparison() {
    COBBLE_ASSIGN(Node node, field());
    const bool is_list = take("in");
    if (is_list && !take("(")) {
      return expected("'('");
    }
    if (!is_list) {
      const auto* const test =
          std::ranges::find_if(tests, [this](const auto& each) { return take(each.first); });
      if (test == tests.end()) {
        return expected("=, !=, <, <=, >, >=, in or starts_with");
      }
      node.test = test->second;
    }
    do {
      rest_ = trim_start(rest_);
      COBBLE_ASSIGN(node.wanted.emplace_back(), operand_for(node));
    } while (is_list && take(","));
    return !is_list || take(")") ? Result(std::move(node)) : expected("',' or ')'");
  }

  Result<Literal> operand_for(const Node& node) {
    if (node.kind == Node::Kind::age) {
      return node.test == Test::begins ? expected("a comparison of ages") : duration();
    }
    if (rest_.starts_with('\'') || rest_.starts_with('"')) {
      COBBLE_ASSIGN(std::string text, quoted());
      return Literal(std::move(text));
    }
    if (node.kind == Node::Kind::url || node.test == Test::begins) {
      return expected("a 'string'");
    }
    if (const bool yes = take("true"); yes || take("false")) {
      return Literal(yes);
    }
    return take("null") ? Literal() : number("a number, a 'string', true, false or null");
  }

  /// Its own quotation mark is doubled within it.
  Result<std::string> quoted() {
    const char mark = rest_.front();
    std::string text;
    for (std::size_t at = 1; at < rest_.size(); text += rest_[at++]) {
      const bool is_mark = rest_[at] == mark;
      at += is_mark ? 1 : 0;
      if (is_mark && (at == rest_.size() || rest_[at] != mark)) {
        rest_.remove_prefix(at);
        return text;
      }
    }
    return expected("a string that ends");
  }

  Result<Literal> number(std::string_view what) {
    long double value = 0;
    // For a long double, libstdc++ reads past the end of its input when that ends in "inf".
    const std::string_view text = rest_.substr(0, rest_.find_first_not_of("+-.0123456789eE"));
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || !std::isfinite(value)) {
      return expected(what);
    }
    rest_ = {end, rest_.end()};
    return Literal(value);
  }

  Result<Literal> duration() {
    constexpr std::array<std::pair<std::string_view, long double>, 6> units{
        {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}, {"w", 604800e3}}};
    COBBLE_ASSIGN(const Literal count, number("a time such as 7d"));
    const auto* const unit =
        std::ranges::find_if(units, [this](const auto& each) { return take(each.first); });
    if (unit == units.end()) {
      return expected("a unit: ms, s, m, h, d or w");
    }
    const long double milliseconds =
        std::round(std::clamp(std::get<long double>(count) * unit->second, -1e15L, 1e15L));
    rule_.ages_.emplace_back(static_cast<std::int64_t>(milliseconds));
    return Literal(milliseconds);
  }

  std::string_view text_;
  std::string_view rest_;
  Rule rule_;
};

Result<Rule> Rule::parse(std::string_view text) {
  if (text.size() > max_rule_bytes) {
    return fail(ErrorCode::too_large, "the rule has {} bytes; the limit is {}", text.size(),
                max_rule_bytes);
  }
  if (const std::size_t valid = std::min(valid_utf8_prefix(text), text.find('\0'));
      valid < text.size()) {
    return fail(ErrorCode::invalid_argument, "the rule is wrong at position {}: it is not text",
                valid + 1);
  }
  return Parser(text).run();
}

bool Rule::holds(const Subject& subject) const { return root_->holds(subject); }

}  // namespace cobble::pillar
