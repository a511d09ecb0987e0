// The cases that choose the best passages of pages.
#include "cases.hpp"
#include "select_dialogues.hpp"
#include "servers.hpp"

#include <cobble/cobble.hpp>

#include <algorithm>
#include <cstring>

namespace cobble::bench {
namespace {

constexpr std::size_t usual_dimensions = 1024;
constexpr Range usual_keys{12, 12};

/// Far more than a processor's caches hold, and quick enough to write for each vector type.
std::uint64_t corpus_bytes(const Contest& contest) { return contest.options().data_bytes / 2; }
std::uint64_t ample_memory(const Contest& contest) {
  return contest.options().data_bytes + (64 * mebibyte);
}

/// A server that holds a corpus in memory.
class PageServer {
 public:
  PageServer(Contest& contest, const PageCorpus& corpus)
      : contest_(contest), corpus_(corpus), server_(contest, ample_memory(contest)) {
    print_line(corpus.description());
    const Endpoint endpoint = server_.endpoint(Protocol::http_binary);
    corpus.fill(Client::connect({.url = "http://" + endpoint.address})
                    .value()
                    .table(endpoint.table)
                    .value());
    const Workload all = Workload::uniform(corpus.dataset(), usual_keys);
    fill_cache(run(Protocol::http_binary, QueryForm::base64, all));
  }

  Run run(Protocol protocol, QueryForm form, const Workload& workload) {
    const Endpoint endpoint = server_.endpoint(protocol);
    return contest_.network(endpoint, server_.process().id(), workload,
                            {.connections = contest_.options().traffic.connections},
                            selecting(endpoint, corpus_, form));
  }

 private:
  Contest& contest_;
  const PageCorpus& corpus_;
  CobbleServer server_;
};

/// Of a request and its reply together.
double wire_bytes_a_batch(const Run& run) {
  const Sample sample = run({.seconds = 0.01});
  return static_cast<double>(sample.wire_bytes) / static_cast<double>(sample.batches);
}

/// Touches every byte, as fast as this processor can: in its widest registers, and prefetching.
#ifdef __x86_64__
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
std::uint64_t merely_read(const char* bytes, std::size_t size) {
  using Words [[gnu::vector_size(32)]] = std::uint64_t;
  Words sum{};
  for (std::size_t at = 0; at + (2 * sizeof sum) <= size; at += 2 * sizeof sum) {
    __builtin_prefetch(bytes + at + 4096);
    Words first;
    Words second;
    std::memcpy(&first, bytes + at, sizeof first);
    std::memcpy(&second, bytes + at + sizeof first, sizeof second);
    sum ^= first ^ second;
  }
  return sum[0] ^ sum[1] ^ sum[2] ^ sum[3];
}

using Step = std::function<void(const Batch&, std::span<const std::string_view> keys, Check)>;

Run in_process(const Contest& contest, const Workload& workload, const Step& step) {
  return checked_on(contest.server_core(), [&workload, step](const Round& round) {
    Sample sample;
    Batch batch;
    std::vector<std::string_view> keys;
    const Clock::time_point start = Clock::now();
    for (BatchSource source(workload, round);
         round.sweep ? !source.exhausted() : sample.seconds <= round.seconds; ++sample.batches) {
      throw_if_interrupted();
      source.next(batch);
      keys.resize(batch.size());
      std::ranges::transform(batch, keys.begin(), &Key::text);
      const Clock::time_point began = Clock::now();
      step(batch, keys, round.check);
      sample.latency.add(Clock::now() - began);
      sample.bytes += batch.size() * workload.dataset().mean_value_bytes();
      sample.seconds = seconds_since(start);
    }
    return sample;
  });
}

void score_one_type(Contest& contest, VectorType type) {
  const PageCorpus corpus(type, usual_dimensions, corpus_bytes(contest));
  print_line(corpus.description());
  const std::string name(to_string(type));
  const Store store =
      Store::open({.data = contest.scratch() / name, .cache_bytes = ample_memory(contest)}).value();
  const Table table = store.table().value();
  corpus.fill(table);
  const Workload workload = Workload::uniform(corpus.dataset(), usual_keys);

  const Run reading = in_process(contest, workload, [&](const Batch&, auto keys, Check) {
    const Values pages = table.batch_get(keys).value();
    for (std::size_t index = 0; index < pages.size(); ++index) {
      const auto vectors = PageView::open(pages[index].value())->embedding().value().elements();
      [[maybe_unused]] const volatile auto sum = merely_read(vectors.data(), vectors.size());
    }
  });
  fill_cache(reading);
  contest.enter(name + ", merely reading", reading);
  std::vector<SelectedPassage> chosen;
  contest.enter(name + ", scoring",
                in_process(contest, workload, [&](const Batch& batch, auto keys, Check depth) {
                  const Values pages = table.batch_get(keys).value();
                  auto scorer = Scorer::create(corpus.query(PageCorpus::query_number(batch)));
                  for (std::size_t index = 0; index < pages.size(); ++index) {
                    choose_passages(pages[index].value(), *scorer, chosen);
                    corpus.check(batch, index, chosen, depth);
                  }
                }));
  contest.enter(name + ", Table::select",
                in_process(contest, workload, [&](const Batch& batch, auto keys, Check depth) {
                  const auto query = corpus.query(PageCorpus::query_number(batch));
                  const Selection selection = table.select(keys, {.vector = query}).value();
                  for (std::size_t index = 0; index < selection.size(); ++index) {
                    corpus.check(batch, index, selection[index].passages, depth);
                  }
                }));
  contest.measure();
  contest.compare(name + ", scoring", name + ", merely reading", {.must = 0.7});
  contest.compare(name + ", Table::select", name + ", merely reading", {});
}

}  // namespace

void select_passages(Contest& contest) {
  const PageCorpus corpus(VectorType::int8, usual_dimensions, corpus_bytes(contest));
  const Workload usual = Workload::uniform(corpus.dataset(), usual_keys);
  const Workload many = Workload::uniform(corpus.dataset(), {120, 120});
  PageServer cobble(contest, corpus);
  const std::vector<std::pair<std::string, Run>> forms{
      {"Cobble, binary reply", cobble.run(Protocol::http_binary, QueryForm::base64, usual)},
      {"Cobble, JSON reply", cobble.run(Protocol::http_json, QueryForm::base64, usual)},
      {"Cobble, JSON both ways", cobble.run(Protocol::http_json, QueryForm::numbers, usual)}};
  for (const auto& [name, run] : forms) {
    contest.enter(name, run);
  }
  contest.enter("120 keys, JSON reply", cobble.run(Protocol::http_json, QueryForm::base64, many));

  std::optional<double> whole_bytes;
  const Dataset nothing(corpus.dataset().value_bytes(), 0);
  const auto peers = start_peers(contest, {Peer::valkey}, nothing, ample_memory(contest));
  for (const PeerServer& peer : peers) {
    corpus.fill(peer.endpoint);
    const Run run = contest.network(peer.endpoint, peer.process->id(), usual,
                                    {.connections = contest.options().traffic.connections},
                                    scoring_in_client(peer.endpoint, corpus));
    whole_bytes = wire_bytes_a_batch(run);
    contest.enter(peer.name + ", scored", run);
  }
  contest.measure(7);
  for (const auto& [name, run] : forms) {
    contest.compare(name, "Valkey", {.must = 2, .aim = 4});
  }
  contest.compare("120 keys, JSON reply", "Cobble, JSON reply", {.must = 1});
  for (const auto& [name, run] : forms) {
    contest.record(judge_ratio(
        name + ", fewer bytes on the wire",
        whole_bytes ? std::optional(*whole_bytes / wire_bytes_a_batch(run)) : std::nullopt,
        {.must = 10}));
  }
}

void select_long_query(Contest& contest) {
  const PageCorpus corpus(VectorType::int8, 3072, corpus_bytes(contest));
  const Workload workload = Workload::uniform(corpus.dataset(), usual_keys);
  PageServer cobble(contest, corpus);
  contest.enter("query as numbers", cobble.run(Protocol::http_json, QueryForm::numbers, workload));
  contest.enter("query as base64", cobble.run(Protocol::http_json, QueryForm::base64, workload));
  contest.measure();
  contest.compare("query as numbers", "query as base64", {.must = 0.5});
}

void score_in_process(Contest& contest) {
  for (const VectorType type : {VectorType::int8, VectorType::f16, VectorType::f32}) {
    score_one_type(contest, type);
  }
}

}  // namespace cobble::bench
