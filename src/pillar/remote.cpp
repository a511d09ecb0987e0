// Pillar over HTTP: the client's side, and the server's.
#include "base/bytes.hpp"
#include "formats/confined_storage.hpp"
#include "pillar/service.hpp"
#include "wire/messages.hpp"

#include <array>

namespace cobble::protocol {

using pillar::Intake;
using pillar::ScanReply;
using pillar::ScanRequest;

/// The request or the reply of an action that has at most these.
struct PillarWords {
  std::string url{};
  std::string name{};
  std::string table{};
  std::uint64_t after = 0;
};
struct InputPosition {
  std::string position{};
};
struct RejectList {
  std::vector<Reject> rejects{};
};

void each_field(Is<PillarWords> auto& words, auto visit) {
  visit("url", words.url);
  visit("name", words.name);
  visit("table", words.table);
  visit("after", words.after);
}

void each_field(Is<InputPosition> auto& input, auto visit) { visit("position", input.position); }
void each_field(Is<RejectList> auto& list, auto visit) { visit("rejects", list.rejects); }

void each_field(Is<Subset> auto& subset, auto visit) {
  visit("name", subset.name);
  visit("where", subset.where);
  visit("table", subset.table);
  visit("feed", subset.feed);
  visit("chunks", subset.chunks);
  visit("embeddings", subset.embeddings);
  visit("members", subset.members);
}

void each_field(Is<LoadReport> auto& report, auto visit) {
  visit("documents", report.documents);
  visit("rejected", report.rejected);
  visit("queued", report.queued);
  visit("rejected_examples", report.rejected_examples);
}

void each_field(Is<Reject> auto& reject, auto visit) {
  visit("number", reject.number);
  visit("origin", reject.origin);
  visit("cause", reject.cause);
  visit("record", reject.record);
}

void each_field(Is<QueueStatus> auto& queue, auto visit) {
  visit("destination", queue.destination);
  visit("depth", queue.depth);
  visit("age_ms", queue.age_ms);
}

void each_field(Is<PillarStatus> auto& status, auto visit) {
  visit("documents", status.documents);
  visit("rejects", status.rejects);
  visit("rescanning", status.rescanning);
  visit("subsets", status.subsets);
  visit("queues", status.queues);
  visit("problem", status.problem);
}

void each_field(Is<DeliveryOptions> auto& options, auto visit) {
  visit("drain", options.drain);
  visit("batch_bytes", options.batch_bytes);
  visit("batch_age_ms", options.batch_age_ms);
}

void each_field(Is<DeliveryReport> auto& report, auto visit) {
  visit("puts", report.puts);
  visit("deletes", report.deletes);
  visit("batches", report.batches);
  visit("rebuilds", report.rebuilds);
}

void each_field(Is<ScanRequest> auto& request, auto visit) {
  visit("after", request.after);
  visit("end", request.end);
  visit("limit", request.limit);
}

void each_field(Is<ScanReply> auto& reply, auto visit) {
  visit("last_key", reply.last_key);
  visit("lines", reply.lines);
}

namespace {

constexpr std::size_t max_documents_per_request = 100'000;

Error too_many_documents() {
  return fail(ErrorCode::too_large, "too many documents; the limit is {} a request",
              max_documents_per_request);
}

/// Binary, because a record that is to be set aside need not be JSON, or even text.
std::string encode_intake(const Intake& intake) {
  std::string out;
  for (const std::string& text : {intake.input, intake.from, intake.to}) {
    put_sized(out, text);
  }
  put_varint(out, intake.bases.size());
  for (const auto& [url, basis] : intake.bases) {
    put_sized(out, url);
    put_sized(out, time_text(basis.fetched_at));
    put_varint(out, basis.chunk_hashes.size());
    for (const auto& [name, hash] : basis.chunk_hashes) {
      put_sized(out, name);
      put_fixed(out, hash);
    }
  }
  for (const auto& [json, origin, fault] : intake.items) {
    put_sized(out, json);
    put_sized(out, origin);
    put_sized(out, fault);
  }
  return out;
}

Result<Intake> decode_intake(std::string_view bytes) {
  ByteReader in(bytes);
  const auto text = [&in] { return std::string(in.sized()); };
  Intake intake{.input = text(), .from = text(), .to = text()};
  for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    pillar::Basis& basis = intake.bases[text()];
    COBBLE_ASSIGN(basis.fetched_at, parse_time(in.sized()));
    for (std::uint64_t chunkings = in.varint(); chunkings > 0 && in.ok(); --chunkings) {
      std::uint64_t& hash = basis.chunk_hashes[text()];
      hash = in.fixed<std::uint64_t>();
    }
  }
  while (!in.rest().empty()) {
    COBBLE_TRY(intake.items.size() < max_documents_per_request ? Result<void>()
                                                               : too_many_documents());
    intake.items.push_back({in.sized(), text(), text()});
  }
  return in.ok() ? Result(std::move(intake))
                 : fail(ErrorCode::invalid_argument, "the batch is cut short");
}

Result<Intake> parse_documents(std::string_view body) {
  Intake intake;
  bool given = false;
  const std::array fields{
      Field{"documents", [&](JsonReader& json) {
              given = true;
              return json.elements([&]() -> Result<void> {
                COBBLE_TRY(intake.items.size() < max_documents_per_request ? Result<void>()
                                                                           : too_many_documents());
                COBBLE_ASSIGN(const std::string_view document, json.raw());
                intake.items.push_back(
                    {document, fmt::format("document {} of a request", intake.items.size() + 1)});
                return {};
              });
            }}};
  COBBLE_TRY(read_message(body, fields, Unknown::refuse));
  return given ? Result(std::move(intake))
               : fail(ErrorCode::invalid_argument, R"(it needs "documents")");
}

class RemotePillar final : public PillarService {
 public:
  explicit RemotePillar(PillarPost post) : post_(std::move(post)) {}

  Commit prepare(Intake intake) override {
    return [this, body = encode_intake(intake)] { return ask<LoadReport>("batch", body); };
  }
  Result<std::string> position(std::string_view input) override {
    COBBLE_ASSIGN(const auto reply, ask<InputPosition>("position", std::string(input)));
    return reply.position;
  }
  Result<ScanReply> scan(const ScanRequest& request) override {
    return ask<ScanReply>("scan", write_message(request));
  }
  Result<std::string> get(std::string_view url) override {
    COBBLE_ASSIGN(std::string json,
                  post_("get", write_message(PillarWords{.url = std::string(url)}), false));
    return json.erase(json.find_last_not_of('\n') + 1);
  }
  Result<void> set_blocked(std::string_view url, bool blocked) override {
    COBBLE_TRY(pillar::check_url(url));
    return tell(blocked ? "block" : "unblock", PillarWords{.url = std::string(url)});
  }
  Result<void> set_subset(const Subset& subset) override { return tell("subsets/set", subset); }
  Result<void> drop_subset(std::string_view name) override {
    return tell("subsets/drop", PillarWords{.name = std::string(name)});
  }
  Result<DeliveryReport> rebuild(std::string_view table) override {
    return ask<DeliveryReport>("rebuild", write_message(PillarWords{.table = std::string(table)}),
                               true);
  }
  Result<DeliveryReport> deliver(const DeliveryOptions& options) override {
    return ask<DeliveryReport>("deliver", write_message(options), true);
  }
  Result<std::vector<Reject>> rejects(std::uint64_t after) override {
    COBBLE_ASSIGN(auto list,
                  ask<RejectList>("rejects", write_message(PillarWords{.after = after})));
    return std::move(list.rejects);
  }
  Result<void> clear_rejects() override { return tell("rejects/clear", PillarWords()); }
  Result<PillarStatus> status() override { return ask<PillarStatus>("status", ""); }

 private:
  template <typename Reply>
  Result<Reply> ask(std::string_view action, std::string body, bool is_long = false) {
    COBBLE_ASSIGN(const std::string reply, post_(action, std::move(body), is_long));
    return parse_message<Reply>(reply, Unknown::skip);
  }

  Result<void> tell(std::string_view action, const auto& request) {
    COBBLE_TRY(post_(action, write_message(request), true));
    return {};
  }

  PillarPost post_;
};

template <typename Reply>
Result<std::string> reply_of(const Result<Reply>& reply) {
  COBBLE_TRY(reply);
  if constexpr (std::is_void_v<Reply>) {
    return std::string("{}");
  } else {
    return write_message(*reply);
  }
}

Result<std::string> answer_words(PillarService& service, std::string_view action,
                                 const PillarWords& words) {
  if (action == "get") {
    return service.get(words.url);
  }
  if (action == "block" || action == "unblock") {
    return reply_of(service.set_blocked(words.url, action == "block"));
  }
  if (action == "subsets/drop") {
    return reply_of(service.drop_subset(words.name));
  }
  if (action == "rebuild") {
    return reply_of(service.rebuild(words.table));
  }
  if (action == "rejects") {
    COBBLE_ASSIGN(auto rejects, service.rejects(words.after));
    return write_message(RejectList{std::move(rejects)});
  }
  return action == "rejects/clear" ? reply_of(service.clear_rejects()) : reply_of(service.status());
}

}  // namespace

Result<std::string> answer_pillar(const Pillar& pillar, std::string_view action,
                                  std::string_view body, std::span<const std::string> feed_roots,
                                  const std::stop_token& stop) {
  PillarService& service = PillarAccess::service(pillar);
  if (action == "documents" || action == "batch") {
    COBBLE_ASSIGN(Intake intake, action == "batch" ? decode_intake(body) : parse_documents(body));
    return reply_of(service.prepare(std::move(intake))());
  }
  if (action == "position") {
    COBBLE_ASSIGN(std::string position, service.position(body));
    return write_message(InputPosition{std::move(position)});
  }
  body = body.empty() ? "{}" : body;
  if (action == "scan") {
    COBBLE_ASSIGN(const auto request, parse_message<ScanRequest>(body, Unknown::refuse));
    return reply_of(service.scan(request));
  }
  if (action == "deliver") {
    COBBLE_ASSIGN(const auto options,
                  parse_message(body, Unknown::refuse, DeliveryOptions{.stop = stop}));
    return reply_of(service.deliver(options));
  }
  if (action == "subsets/set") {
    COBBLE_ASSIGN(const auto subset, parse_message<Subset>(body, Unknown::refuse));
    if (!subset.feed.empty() && !lies_below(subset.feed, feed_roots)) {
      return fail(ErrorCode::forbidden,
                  "the server would write to {}, which is below no --feed-root",
                  quote(subset.feed));
    }
    return reply_of(service.set_subset(subset));
  }
  COBBLE_ASSIGN(const auto words, parse_message<PillarWords>(body, Unknown::refuse));
  return answer_words(service, action, words);
}

std::string to_json(const PillarStatus& status) { return write_message(status); }
std::string to_json(const Reject& reject) { return write_message(reject); }

}  // namespace cobble::protocol

std::unique_ptr<cobble::PillarService> cobble::make_remote_pillar(PillarPost post) {
  return std::make_unique<protocol::RemotePillar>(std::move(post));
}
