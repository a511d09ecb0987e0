// Two ways for a client to get the best passages of a batch of pages. Both count the bytes of the
// pages that were searched, so that throughputs compare by the key.
#pragma once

#include "page_corpus.hpp"

namespace cobble::bench {

enum class QueryForm : std::uint8_t { base64, numbers };

/// Asks /select, for the reply that the endpoint's protocol names. `corpus` must outlive both.
Dialogue selecting(const Endpoint& cobble, const PageCorpus& corpus, QueryForm form);
/// Fetches whole pages, and scores them with Cobble's own `Scorer`.
Dialogue scoring_in_client(const Endpoint& endpoint, const PageCorpus& corpus);

}  // namespace cobble::bench
