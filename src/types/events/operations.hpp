// What a node can be asked of an events table, and how it answers.
#pragma once

#include "types/events/layout.hpp"

#include <set>

namespace cobble::events {

/// Lists whole time buckets from the directory.
struct DirectoryQuery {
  std::string prefix{};  ///< Of one ID, or of all.
  std::string from{};    ///< The least key.
  std::int64_t until = dawn;
  /// It stops after the time bucket that reaches either.
  std::uint64_t events = UINT64_MAX;
  std::uint32_t time_buckets = 0;

  [[nodiscard]] std::string encode() const;
};

struct DirectoryReply {
  std::vector<DirectoryKey> entries{};  ///< Views of the reply.
  bool more = false;

  static Result<DirectoryReply> decode(std::string_view bytes);
};

/// Reads from one bucket, or one child, after `from` and back to the time `until`.
struct Scan {
  enum class Goal : std::uint8_t { events, count };

  std::string prefix{};
  bool is_child = false;
  std::uint32_t least_generation = 0;
  std::uint32_t most_generation = UINT32_MAX;
  Position from = beginning();
  std::int64_t until = dawn;
  std::string filter{};
  Goal goal = Goal::events;
  std::string distinct{};
  /// It returns at most about these, and looks at about `lookahead` events.
  std::uint64_t events = UINT64_MAX;
  std::uint64_t bytes = UINT64_MAX;
  std::uint64_t lookahead = UINT64_MAX;

  void encode(std::string& out) const;
  static Scan decode(ByteReader& in);
};

struct ScanReply {
  enum class Outcome : std::uint8_t {
    done,
    more,    ///< Go on from `reached`.
    absent,  ///< This replica has not applied all of the child.
  };

  Outcome outcome = Outcome::done;
  Position reached{};
  std::uint64_t count = 0;
  std::uint64_t bytes_read = 0;
  /// A run, or for a count each distinct value after its size.
  std::string_view payload{};

  [[nodiscard]] std::string encode() const;
  static Result<ScanReply> decode(std::string_view bytes);
};

inline constexpr char directory_letter = 'd';
inline constexpr char scan_letter = 's';

/// Items that an event must have. Values are equal if they are written alike, escapes aside.
class Filter {
 public:
  /// From a JSON object, or an empty text.
  static Result<Filter> parse(std::string_view json);

  [[nodiscard]] bool empty() const { return wanted_.empty(); }
  [[nodiscard]] bool matches(std::string_view items) const;

 private:
  std::vector<std::pair<std::string, std::string>> wanted_;
};

/// In one spelling; empty if there is none. A dot in `name` may lead into an object.
std::string item_value(std::string_view items, std::string_view name);
Result<void> check_distinct(std::size_t count, std::uint64_t bytes);

}  // namespace cobble::events
