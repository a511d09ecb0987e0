// Finds the records of a JSON file without parsing them.
#pragma once

#include "formats/text_cutter.hpp"

namespace cobble {

/// The records are objects, on a line each or over several, or the elements of an array.
/// Among objects, a malformed one ends where the next begins, so that it can be skipped; a broken
/// array fails the file.
std::unique_ptr<Format> format_of_json_records(ParserFactory parsers, ChunkSink& chunks);

}  // namespace cobble
