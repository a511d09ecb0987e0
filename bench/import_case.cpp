// Importing JSON Lines, against only parsing them and only writing them.
#include "cases.hpp"
#include "failure.hpp"
#include "json_parser.hpp"

#include <cobble/store.hpp>

#include <array>

namespace cobble::bench {
namespace {

/// Prose and a 384-dimension embedding. Most of its bytes are numbers, as in a real page.
std::string make_passage(std::uint64_t seed) {
  constexpr std::array words{"the",   "of",          "stone",   "street",  "river",   "between",
                             "and",   "pavement",    "granite", "a",       "weather", "through",
                             "café,", "\\\"set\\\"", "laid",    "worn.\\n"};
  std::uint64_t draw = seed << 32U;
  std::string passage = R"({"text":")";
  while (passage.size() < 1000) {
    passage.append(words.at(below(words.size(), scramble(++draw)))).append(1, ' ');
  }
  passage += R"(","vector":[)";
  for (int dimension = 0; dimension < 384; ++dimension) {
    passage.append(scramble(++draw) % 2 == 0 ? "0.0" : "-0.0");
    passage.append(std::to_string(Range{100'000, 9'999'999}.pick(scramble(++draw)))).append(1, ',');
  }
  passage.back() = ']';
  return passage + "}";
}

struct Corpus {
  std::vector<std::string> lines{};  // Line n has the key of record n.
  std::uint64_t bytes = 0;
  std::string file{};
};

Corpus make_pages(std::uint64_t total_bytes, std::uint64_t page_bytes) {
  std::vector<std::string> passages(1024);
  for (std::size_t index = 0; index < passages.size(); ++index) {
    passages[index] = make_passage(index);
  }
  Corpus corpus;
  for (std::uint64_t draw = 0; corpus.bytes < total_bytes;) {
    std::string line = R"({"url":")";
    line.append(Key(corpus.lines.size()).text()).append(R"(","passages":[)");
    do {
      line.append(passages[below(passages.size(), scramble(++draw))]).append(1, ',');
    } while (line.size() + passages.front().size() / 2 < page_bytes);
    line.back() = ']';
    corpus.bytes += corpus.lines.emplace_back(line + "}\n").size();
  }
  return corpus;
}

void write_synced(const Corpus& corpus, const std::string& path) {
  const Descriptor file = Descriptor::create(path);
  for (const std::string& line : corpus.lines) {
    file.write(line);
  }
  file.sync();
}

Sample timed(const Corpus& corpus, const std::function<void()>& work) {
  const Clock::time_point start = Clock::now();
  work();
  return {.seconds = seconds_since(start), .bytes = corpus.bytes};
}

Sample parse_only(const Corpus& corpus, const Cores& cores) {
  const Pin pin(cores);
  return timed(corpus, [&] {
    run_threads(static_cast<unsigned>(cores.size()), [&](unsigned index) {
      const Pin own({cores[index]});
      const std::size_t first = corpus.lines.size() * index / cores.size();
      const std::size_t end = corpus.lines.size() * (index + 1) / cores.size();
      parse_and_discard(std::span(corpus.lines).subspan(first, end - first));
    });
  });
}

void check_imported(const Table& table, const Corpus& corpus, std::uint64_t first_draw) {
  if (table.info().value().keys != corpus.lines.size()) {
    throw Failure("the import did not keep every record");
  }
  for (std::uint64_t draw = 0; draw < 100; ++draw) {
    const Key key(below(corpus.lines.size(), scramble(first_draw + draw)));
    const std::string_view line = corpus.lines[key.record()];
    if (table.batch_get({key.text()}).value()[0] != line.substr(0, line.size() - 1)) {
      throw Failure("the import changed the value of key " + std::string(key.text()));
    }
  }
}

/// From the call until the records are durable and readable, in a new store.
Sample import_once(const Contest& contest, const Corpus& corpus, const Cores& cores,
                   const Round& round) {
  const Pin pin(cores);
  const Scratch scratch(contest.scratch() / "");
  const Table table = Store::open({.data = scratch / "cobble"}).value().table().value();
  const ImportOptions options{
      .sources = {corpus.file}, .key = "url", .threads = static_cast<unsigned>(cores.size())};
  Sample sample = timed(corpus, [&] { table.import(options).value(); });
  check_imported(table, corpus, round.first_draw);
  return sample;
}

}  // namespace

void import_pages(Contest& contest) {
  const Options& options = contest.options();
  Corpus corpus = make_pages(options.data_bytes / 4 + 1, options.value_bytes.most);
  corpus.file = contest.scratch() / "pages.jsonl";
  write_synced(corpus, corpus.file);
  print_line(std::to_string(corpus.lines.size()) + " pages of about " +
             std::to_string(corpus.bytes / corpus.lines.size()) + " B: prose and embeddings");

  const std::array<std::pair<std::string, Cores>, 2> widths{
      {{", one core", contest.server_core()}, {", all cores", contest.all_cores()}}};
  for (const auto& width : widths) {
    contest.enter("Import" + width.first, [&](const Round& round) {
      return import_once(contest, corpus, width.second, round);
    });
    contest.enter("basic_parser" + width.first,
                  [&](const Round&) { return parse_only(corpus, width.second); });
  }
  contest.enter("Synced write", [&](const Round&) {
    const Scratch scratch(contest.scratch() / "");
    return timed(corpus, [&] { write_synced(corpus, scratch / "copy"); });
  });
  contest.measure();
  for (const auto& width : widths) {
    contest.compare("Import" + width.first, "basic_parser" + width.first, {.must = 0.6});
  }
  contest.compare("Import, all cores", "Synced write", {.aim = 1});
}

}  // namespace cobble::bench
