// The rules of subsets (docs/pillar.md). A rule is data: it is evaluated here, and never in SQL.
#pragma once

#include <cobble/result.hpp>

#include <chrono>
#include <memory>
#include <string_view>
#include <vector>

namespace cobble::pillar {

class Rule {
 public:
  struct Subject {
    std::string_view url;
    std::string_view metadata;  ///< A JSON object, or empty.
    std::chrono::milliseconds age;
  };

  /// An error gives the position of the fault.
  static Result<Rule> parse(std::string_view text);

  [[nodiscard]] bool holds(const Subject& subject) const;
  /// The only ages at which its verdict on a document can change.
  [[nodiscard]] const std::vector<std::chrono::milliseconds>& ages() const { return ages_; }

 private:
  struct Node;
  class Parser;

  std::shared_ptr<const Node> root_;
  std::vector<std::chrono::milliseconds> ages_;
};

}  // namespace cobble::pillar
