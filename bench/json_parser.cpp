#include "json_parser.hpp"

#include "failure.hpp"

#include <boost/json/basic_parser_impl.hpp>

#include <limits>

namespace cobble::bench {
namespace {

struct Discard {
  using Text = boost::json::string_view;

  static constexpr std::size_t max_object_size = std::numeric_limits<std::size_t>::max();
  static constexpr std::size_t max_array_size = max_object_size;
  static constexpr std::size_t max_key_size = max_object_size;
  static constexpr std::size_t max_string_size = max_object_size;

  static bool on_document_begin(const auto&...) { return true; }
  static bool on_document_end(const auto&...) { return true; }
  static bool on_object_begin(const auto&...) { return true; }
  static bool on_object_end(const auto&...) { return true; }
  static bool on_array_begin(const auto&...) { return true; }
  static bool on_array_end(const auto&...) { return true; }
  static bool on_key_part(Text, const auto&...) { return true; }
  static bool on_key(Text, const auto&...) { return true; }
  static bool on_string_part(Text, const auto&...) { return true; }
  static bool on_string(Text, const auto&...) { return true; }
  static bool on_number_part(Text, const auto&...) { return true; }
  static bool on_int64(auto, Text, const auto&...) { return true; }
  static bool on_uint64(auto, Text, const auto&...) { return true; }
  static bool on_double(auto, Text, const auto&...) { return true; }
  static bool on_bool(const auto&...) { return true; }
  static bool on_null(const auto&...) { return true; }
  static bool on_comment_part(Text, const auto&...) { return true; }
  static bool on_comment(Text, const auto&...) { return true; }
};

}  // namespace

void parse_and_discard(std::span<const std::string> lines) {
  boost::json::basic_parser<Discard> parser{boost::json::parse_options{}};
  for (const std::string& line : lines) {
    boost::system::error_code error;
    parser.reset();
    if (parser.write_some(false, line.data(), line.size(), error) != line.size() || error) {
      throw Failure("a generated line is not JSON: " + error.message());
    }
  }
}

}  // namespace cobble::bench
