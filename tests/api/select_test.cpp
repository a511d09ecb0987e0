#include "support/test_store.hpp"
#include "types/pages/operations.hpp"

#include <future>

namespace cobble::test {
namespace {

constexpr std::array<float, 1> query{1};
const std::vector<std::string_view> selected_keys{"a", "absent", "b"};

/// Each passage's text is its score.
std::string page_scoring(int first, int second) {
  const std::array vectors{static_cast<float>(first), static_cast<float>(second)};
  const std::array texts{std::to_string(first), std::to_string(second)};
  return encode_page({.passages = {{texts[0]}, {texts[1]}}, .embeddings = {{.vectors = vectors}}})
      .value();
}

void write_pages(TestStore& store) {
  store.open();
  store.table()
      .write({{"a", page_scoring(1, 4)}, {"b", page_scoring(3, 2)}}, {.type = ValueType::pages})
      .value();
}

std::string texts_of(const Selection& selection) {
  std::string texts;
  for (const SelectedPage& page : selection) {
    for (const SelectedPassage& passage : page.passages) {
      texts += passage.text;
    }
    texts += page.status == PageStatus::found ? "." : "?";
  }
  return texts;
}

}  // namespace

TEST_CASE("a select with a callback keeps nothing of its arguments, and outlives the store") {
  TestStore store;
  write_pages(store);
  store.open();  // So that the pages come from the disk.
  std::promise<Result<Selection>> promise;
  std::vector<float> vector{1};
  store.table().select(selected_keys, {.vector = vector, .metric = Similarity::dot},
                       [&](Result<Selection> result) { promise.set_value(std::move(result)); });
  vector[0] = -1;
  const Selection selection = promise.get_future().get().value();
  store.close();
  CHECK(texts_of(selection) == "41.?32.");
}

TEST_CASE("a select that is spread over nodes gives what one node would") {
  TestStore store;
  write_pages(store);
  const SelectOptions options{.vector = query, .metric = Similarity::dot, .max_bytes = 3};
  const std::string whole = pages::select_operation(options).value();
  const std::string part = pages::spread_operation(whole);
  std::vector<Values> parts;
  Values::Contents joined;
  for (const std::string_view& key : selected_keys) {
    const Values& values = parts.emplace_back(
        store.database().read({.table = "t", .keys = {&key, 1}, .operation = part}).value());
    joined.slots.push_back({values[0].value_or(""), values.status(0)});
  }
  CHECK(texts_of(*Selection::decode(Values(joined))) == "41.?32.");
  CHECK(texts_of(*Selection::decode(*pages::finish_spread(whole, Values(joined)))) == "4.?32.");
  CHECK(texts_of(*store.table().select(selected_keys, options)) == "4.?32.");
}

TEST_CASE("a table takes only pages of its vector type and dimensions, however they come") {
  TestStore store;
  write_pages(store);
  const std::string_view wider = R"({"passages":[{"text":"","vector":[1,2]}]})";
  check_error(store.table().put("c", *page_from_json(wider, VectorType::int8)),
              ErrorCode::invalid_value, "encoded for int8");
  check_error(import_all(store, {{"c", *page_from_json(wider)}}, {.table = "t"}),
              ErrorCode::invalid_value, "2 dimensions here, and 1");
  check_error(import_all(store, {{"c", "junk"}}, {.table = "t"}), ErrorCode::invalid_value,
              "not an encoded page");
  CHECK(get(store.table(), "c") == std::nullopt);
  for (const std::string_view operation : {"s", "s12345678901234", "x"}) {
    check_error(
        store.database().read({.table = "t", .keys = selected_keys, .operation = operation}),
        ErrorCode::invalid_argument, "no such operation");
  }
}

}  // namespace cobble::test
