// Results go to standard output, and everything else to standard error.
#pragma once

#include <cobble/result.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::cli {

/// If the reader has gone, as `head` does, the error has no message.
Result<void> print(std::string_view text);
Result<void> print_line(std::string text);

/// A line for standard error.
void say(std::string line);
/// The same, with no line end.
void show(std::string_view text);

/// Such as "1.5 MiB".
std::string describe_bytes(std::uint64_t bytes);
/// Such as "1 record" or "2 records".
std::string describe_count(std::uint64_t count, std::string_view noun);

using Row = std::vector<std::string>;
/// Lines of text. The first row is the heading, and no other is longer.
std::string align_columns(const std::vector<Row>& rows);

}  // namespace cobble::cli
