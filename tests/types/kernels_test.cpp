#include "types/pages/kernels.hpp"

#include "base/bytes.hpp"
#include "support/test.hpp"
#include "types/pages/elements.hpp"
#include "types/pages/layout.hpp"

#include <cmath>
#include <random>

namespace cobble::test {
namespace {

/// Compares every usable kernel with a plain loop, and with the portable kernel bit for bit.
template <typename Element>
void check_kernels(auto pages::Kernels::* kernel, VectorType type, std::vector<Element> query,
                   std::vector<float> values, double tolerance) {
  const std::size_t dimensions = query.size();
  const std::size_t count = values.size() / dimensions;
  std::vector<char> unaligned(1 + (values.size() * pages::element_bytes(type)));
  const pages::Vectors vectors{&unaligned[1], dimensions, count};
  for (std::size_t row = 0; row < count; ++row) {
    const auto vector = std::span(values).subspan(row * dimensions, dimensions);
    char* const stored = &unaligned[1 + (row * dimensions * pages::element_bytes(type))];
    pages::store_vector(vector, type, stored);
    pages::load_vector(stored, type, pages::peak_code, vector);
  }
  query.resize(round_up(dimensions, pages::query_padding));

  std::vector<double> portable(count);
  (pages::portable_kernels.*kernel)(query.data(), vectors, portable.data());
  for (std::size_t row = 0; row < count; ++row) {
    double product = 0;
    double size = 0;
    for (std::size_t at = 0; at < dimensions; ++at) {
      const double term = static_cast<double>(query[at]) * values[(row * dimensions) + at];
      product += term;
      size += std::abs(term);
    }
    CHECK(std::abs(portable[row] - product) <= tolerance * size);
  }
  for (const auto* const* kernels = pages::usable_kernels(); *kernels != nullptr; ++kernels) {
    CAPTURE((*kernels)->name);
    std::vector<double> products(count);
    ((*kernels)->*kernel)(query.data(), vectors, products.data());
    CHECK(products == portable);
  }
}

template <typename Number>
std::vector<Number> random_numbers(std::size_t count, float scale) {
  std::mt19937_64 random(count);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<Number> numbers(count);
  for (Number& number : numbers) {
    number = static_cast<Number>(uniform(random) * scale);
  }
  return numbers;
}

}  // namespace

TEST_CASE("every kernel that this processor can run agrees with a plain loop") {
  const std::size_t size = GENERATE(1, 3, 31, 32, 33, 127, 128, 129, 384, 2047, 2049, 3072, 5000);
  CAPTURE(size);
  for (const float scale : {1.0F, 3e38F, 1e-42F}) {
    check_kernels(&pages::Kernels::f32, VectorType::f32, random_numbers<double>(size, scale),
                  random_numbers<float>(3 * size, scale), 1e-14);
  }
  for (const float scale : {1.0F, 65504.0F, 1e-4F}) {
    check_kernels(&pages::Kernels::f16, VectorType::f16, random_numbers<float>(size, 0x1p81F),
                  random_numbers<float>(3 * size, scale), 1e-6);
  }
  check_kernels(&pages::Kernels::int8, VectorType::int8, random_numbers<std::int16_t>(size, 32767),
                random_numbers<float>(3 * size, 1), 0);
}

TEST_CASE("the largest products overflow no kernel") {
  const std::size_t size = 65'536;
  check_kernels(&pages::Kernels::int8, VectorType::int8, std::vector<std::int16_t>(size, -32767),
                std::vector<float>(size, -128), 0);
  check_kernels(&pages::Kernels::f16, VectorType::f16, std::vector<float>(size, 0x1p81F),
                std::vector<float>(size, 65504), 1e-6);
}

}  // namespace cobble::test
