#include <cobble/page.hpp>

#include "fuzz/exercise_page.hpp"
#include "support/test.hpp"
#include "types/pages/elements.hpp"

#include <cmath>
#include <map>
#include <random>

namespace cobble::test {
namespace {

std::string fixture(VectorType type) {
  return read_file("fixtures/pages/format-1." + std::string(to_string(type)));
}

float as_half(float value) {
  std::array<char, 2> stored{};
  pages::store_vector({&value, 1}, VectorType::f16, stored.data());
  pages::load_vector(stored.data(), VectorType::f16, 0, {&value, 1});
  return value;
}

}  // namespace

TEST_CASE("pages of format 1 stay readable, and are still what the encoder writes") {
  const VectorType type = GENERATE(VectorType::f32, VectorType::f16, VectorType::int8);
  const std::string unaligned = ' ' + fixture(type);
  const std::string_view bytes = std::string_view(unaligned).substr(1);
  CHECK(page_from_json(read_file("fixtures/pages/page.json"), type).value() == bytes);

  const PageView page = PageView::open(bytes).value();
  REQUIRE(page.size() == 2);
  CHECK(page.fields() == R"({"url":"https://example.org/é"})");
  CHECK(page[0].fields == R"({"n":1})");
  CHECK(page[1].text == "two\n");
  CHECK_FALSE(page.embedding("v2"));
  const EmbeddingView e5 = page.embedding("e5").value();
  CHECK((e5.elements().data() - bytes.data()) % 64 == 0);
  std::vector<float> values;
  e5.append_to(values, 0);
  CHECK(values == std::vector<float>{1, 2});
}

TEST_CASE("encode_page refuses what JSON could not give back") {
  const std::vector<float> three{1, 2, 3};
  const auto refused = [](const Page& page, std::string_view words) {
    const auto encoded = encode_page(page);
    INFO(outcome(encoded));
    CHECK(outcome(encoded).contains(words));
  };
  refused({.passages = {{.text = "\xff"}}}, "not UTF-8");
  refused({.fields = "[]"}, "expected an object");
  refused({.fields = R"({"passages":1})"}, "other fields");
  refused({.passages = {{.fields = R"({"vector":1})"}}}, "other fields");
  refused({.passages = {{}, {}}, .embeddings = {{.vectors = three}}}, "no equal vectors");
  refused({.passages = {{}}, .embeddings = {{.vectors = three}, {.vectors = three}}}, "twice");
  const std::string half(max_value_bytes / 2, 'x');
  refused({.passages = {{.text = half}, {.text = half}}}, "the limit is");
}

TEST_CASE("f16 rounds to the nearest half, and ties to even") {
  const auto value_of = [](int bits) {
    const int exponent = bits >> 10;
    return std::ldexp(static_cast<float>((bits & 1023) + (exponent > 0 ? 1024 : 0)),
                      std::max(exponent, 1) - 25);
  };
  int wrong = 0;
  for (int bits = 0; bits < 0x7bff; ++bits) {
    const float low = value_of(bits);
    const float high = value_of(bits + 1);
    const float middle = (low + high) / 2;
    const bool right = as_half(-low) == -low && as_half(middle) == (bits % 2 == 0 ? low : high) &&
                       as_half(std::nextafter(middle, low)) == low &&
                       as_half(std::nextafter(middle, high)) == high;
    wrong += right ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a damaged page is refused, or is read within its bytes") {
  const VectorType type = GENERATE(VectorType::f32, VectorType::f16, VectorType::int8);
  const std::string original = fixture(type);
  std::mt19937_64 random(1);
  std::map<PageVerdict, int> verdicts;
  for (int round = 0; round < 10'000; ++round) {
    std::vector<char> bytes(original.begin(), original.end());
    for (auto changes = 1 + (random() % 3); changes > 0; --changes) {
      const std::array<std::uint64_t, 4> choices{0, 0xff, random() % 4, random()};
      bytes[random() % (random() % 2 == 0 ? 64 : bytes.size())] =
          static_cast<char>(choices[random() % choices.size()]);
    }
    if (random() % 8 == 0) {
      bytes.resize(random() % (bytes.size() + 8));
      bytes.shrink_to_fit();
    }
    ++verdicts[exercise_page({bytes.data(), bytes.size()})];
  }
  CHECK(verdicts[PageVerdict::promise_broken] == 0);
  CHECK(verdicts[PageVerdict::refused] > 100);
  CHECK(verdicts[PageVerdict::opened] > 100);
  CHECK(verdicts[PageVerdict::valid] > 100);
}

}  // namespace cobble::test
