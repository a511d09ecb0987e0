// The embeddings that a table has learned from its pages.
#pragma once

#include <cobble/result.hpp>
#include <cobble/table_options.hpp>

#include <string>

namespace cobble {

/// Fails, and changes nothing, if an embedding has other dimensions in `known` or is one too many.
Result<void> add_embeddings(Embeddings& known, const Embeddings& added);

/// Their names, for a message.
std::string describe_embeddings(const Embeddings& embeddings);

}  // namespace cobble
