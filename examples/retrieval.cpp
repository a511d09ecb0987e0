// The retrieval step of a search assistant: an index has named 120 candidate pages, and their best
// passages become a model's context. It makes its own small corpus, in the table "retrieval".
//
//   build/example-retrieval /tmp/retrieval-data "How hard is the basalt of quarry 17?"
//   build/example-retrieval http://127.0.0.1:7070 "How hard is the basalt of quarry 17?"
#include <cobble/cobble.hpp>

#include <cctype>
#include <iostream>
#include <string>
#include <vector>

namespace {

constexpr std::size_t dimensions = 1024;
constexpr int candidate_count = 120;

/// Stands in for an embedding model: it counts each word in a dimension of its own.
std::vector<float> embed(std::string_view text) {
  std::vector<float> vector(dimensions);
  std::size_t word = 0;
  for (const unsigned char letter : std::string(text) + ' ') {
    if (std::isalnum(letter) != 0) {
      word = (word * 31) + std::tolower(letter);
    } else if (word != 0) {
      vector[std::exchange(word, 0) % dimensions] += 1;
    }
  }
  return vector;
}

std::string url_of(int quarry) { return "https://example.org/quarries/" + std::to_string(quarry); }

cobble::Result<std::string> page_of(int quarry) {
  std::vector<std::string> texts;
  std::vector<float> vectors;
  for (const char* rock : {"basalt", "granite", "marble", "slate"}) {
    for (const char* quality : {"hard", "dark", "cheap"}) {
      texts.push_back(std::string("The ") + rock + " of quarry " + std::to_string(quarry) + " is " +
                      (quarry % 2 == 0 ? "rather " : "very ") + quality + '.');
      const std::vector<float> vector = embed(texts.back());
      vectors.append_range(vector);
    }
  }
  const std::string fields = R"({"url":")" + url_of(quarry) + R"("})";
  cobble::Page page{.fields = fields, .embeddings = {{.vectors = vectors}}};
  for (const std::string& text : texts) {
    page.passages.push_back({.text = text});
  }
  return cobble::encode_page(page, cobble::VectorType::int8);
}

/// A crawler's job. Returns the keys.
cobble::Result<std::vector<std::string>> write_corpus(const cobble::Table& table) {
  std::vector<std::string> keys(candidate_count);
  std::vector<std::string> pages(candidate_count);
  std::vector<cobble::Record> records;
  for (int quarry = 0; quarry < candidate_count; ++quarry) {
    keys[quarry] = cobble::page_key(url_of(quarry));
    COBBLE_ASSIGN(pages[quarry], page_of(quarry));
    records.push_back({keys[quarry], pages[quarry]});
  }
  COBBLE_TRY(table.write(records, {.type = cobble::ValueType::pages,
                                   .hash_keys = true,
                                   .vector_type = cobble::VectorType::int8}));
  return keys;
}

/// One request scores every passage of every candidate, and only the context's text comes back.
cobble::Result<std::string> build_context(const cobble::Table& table, std::string_view question,
                                          const std::vector<std::string>& candidates) {
  const std::vector<float> query = embed(question);
  COBBLE_ASSIGN(
      const cobble::Selection selection,
      table.select(candidates, {.vector = query, .top_k = 3, .max_bytes = 400, .fields = true}));
  std::string context;
  for (const cobble::SelectedPage& page : selection) {
    if (!page.passages.empty()) {
      context.append("Source: ").append(page.fields) += '\n';
    }
    for (const cobble::SelectedPassage& passage : page.passages) {
      context.append("- ").append(passage.text) += '\n';
    }
  }
  return context;
}

/// The same code serves a store in this process and a server.
cobble::Result<void> run(const cobble::Database& database, std::string_view question) {
  COBBLE_ASSIGN(const cobble::Table table, database.table("retrieval"));
  COBBLE_ASSIGN(const auto candidates, write_corpus(table));
  COBBLE_ASSIGN(const std::string context, build_context(table, question, candidates));
  std::cout << context << "Question: " << question << '\n';
  return {};
}

cobble::Result<void> open_and_run(const std::string& place, std::string_view question) {
  if (place.starts_with("http://")) {
    COBBLE_ASSIGN(const auto client, cobble::Client::connect({.url = place}));
    return run(client, question);
  }
  COBBLE_ASSIGN(const auto store, cobble::Store::open({.data = place}));
  return run(store, question);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: example-retrieval DIRECTORY|URL QUESTION\n";
    return 2;
  }
  if (const auto result = open_and_run(argv[1], argv[2]); !result) {
    std::cerr << to_string(result.error().code) << ": " << result.error().message << '\n';
    return 1;
  }
}
