#include "select_dialogues.hpp"

#include "failure.hpp"

#include <cobble/protocol.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace cobble::bench {
namespace {

using Heard = std::optional<std::uint64_t>;

std::string query_member(std::span<const float> query, QueryForm form) {
  if (form == QueryForm::numbers) {
    return fmt::format(R"(,"vector":[{}])", fmt::join(query, ","));
  }
  const std::string_view bytes(reinterpret_cast<const char*>(query.data()), query.size_bytes());
  return fmt::format(R"(,"vector_base64":"{}")", encode_key(bytes, KeyEncoding::base64));
}

void check_binary(const ReplyValues& results, const PageCorpus& corpus, const Batch& batch,
                  Check depth) {
  Values::Contents contents;
  for (const auto& result : results) {
    contents.slots.push_back({result.value_or(""), ValueStatus::found});
  }
  const Selection selection = Selection::decode(Values(std::move(contents))).value();
  for (std::size_t index = 0; index < batch.size(); ++index) {
    corpus.check(batch, index, selection[index].passages, depth);
  }
}

/// Like every JSON reply here, it is walked and not parsed.
void check_json(std::string_view body, const PageCorpus& corpus, const Batch& batch, Check depth) {
  const auto pass = [&body](std::string_view expected) {
    const void* const found = memmem(body.data(), body.size(), expected.data(), expected.size());
    if (found == nullptr) {
      throw Failure("wrong reply: it lacks " + std::string(expected.substr(0, 100)));
    }
    body.remove_prefix(static_cast<const char*>(found) - body.data() + expected.size());
  };
  for (const Key& key : batch) {
    pass(std::string(key.text()) + R"(","status":"found","passages":[{)");
    if (depth == Check::every_byte) {
      const std::string page = corpus.page(key.record());
      Scorer scorer = Scorer::create(corpus.query(PageCorpus::query_number(batch))).value();
      std::vector<SelectedPassage> expected;
      choose_passages(page, scorer, expected);
      for (const SelectedPassage& passage : expected) {
        pass(fmt::format(R"("index":{},"score":)", passage.index));
        pass(R"("text":)" + protocol::json_text(passage.text) + '}');
      }
    }
  }
}

}  // namespace

Dialogue selecting(const Endpoint& cobble, const PageCorpus& corpus, QueryForm form) {
  std::vector<std::string> members(PageCorpus::query_count);
  for (std::size_t number = 0; number < members.size(); ++number) {
    members[number] = query_member(corpus.query(number), form);
  }
  return {.ask =
              [cobble, members](const Batch& batch, std::string& request) {
                write_http_request(cobble, batch, request, "/select",
                                   members[PageCorpus::query_number(batch)]);
              },
          .hear = [protocol = cobble.protocol, &corpus, results = ReplyValues()](
                      std::string_view received, const Batch& batch, Check depth) mutable -> Heard {
            const std::optional<std::string_view> body = http_body(received);
            if (!body) {
              return std::nullopt;
            }
            if (protocol == Protocol::http_json) {
              check_json(*body, corpus, batch, depth);
            } else {
              read_reply(protocol, received, corpus.dataset(), batch, results);
              check_binary(results, corpus, batch, depth);
            }
            return batch.size() * corpus.dataset().mean_value_bytes();
          }};
}

Dialogue scoring_in_client(const Endpoint& endpoint, const PageCorpus& corpus) {
  return {.ask = [endpoint](const Batch& batch,
                            std::string& request) { write_request(endpoint, batch, request); },
          .hear = [protocol = endpoint.protocol, &corpus, pages = ReplyValues(),
                   chosen = std::vector<SelectedPassage>()](
                      std::string_view received, const Batch& batch, Check depth) mutable -> Heard {
            if (!read_reply(protocol, received, corpus.dataset(), batch, pages)) {
              return std::nullopt;
            }
            Scorer scorer = Scorer::create(corpus.query(PageCorpus::query_number(batch))).value();
            for (std::size_t index = 0; index < batch.size(); ++index) {
              choose_passages(pages[index].value_or(""), scorer, chosen);
              corpus.check(batch, index, chosen, depth);
            }
            return batch.size() * corpus.dataset().mean_value_bytes();
          }};
}

}  // namespace cobble::bench
