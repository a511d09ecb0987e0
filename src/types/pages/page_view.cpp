// The one decoder of a page.
#include <cobble/page.hpp>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "types/pages/elements.hpp"
#include "types/pages/layout.hpp"

namespace cobble {
namespace {

using pages::load;

Error not_a_page(std::string_view cause) {
  return fail(ErrorCode::invalid_value, "this is not an encoded page: {}", cause);
}

/// Empty if it lies outside.
std::string_view slice(std::string_view bytes, std::uint64_t start, std::uint64_t size) {
  return start <= bytes.size() ? bytes.substr(start, size) : std::string_view();
}

bool rises(std::string_view ends) {
  bool falls = false;
  for (std::size_t index = 1; index < ends.size() / sizeof(std::uint32_t); ++index) {
    falls |= load<std::uint32_t>(ends, index) < load<std::uint32_t>(ends, index - 1);
  }
  return !falls;
}

}  // namespace

double EmbeddingView::norm(std::size_t passage) const { return load<double>(measures_, passage); }

float EmbeddingView::peak(std::size_t passage) const {
  return type_ == VectorType::int8
             ? load<float>(measures_.data() + (size_ * sizeof(double)), passage)
             : 0;
}

void EmbeddingView::append_to(std::vector<float>& values, std::size_t passage) const {
  values.resize(values.size() + dimensions_);
  pages::load_vector(elements_.data() + (passage * dimensions_ * pages::element_bytes(type_)),
                     type_, peak(passage), std::span(values).last(dimensions_));
}

std::uint64_t PageView::each_embedding(const auto& visit) const {
  std::uint64_t offset = string_ends_.data() + string_ends_.size() - bytes_.data();
  EmbeddingView view;
  view.type_ = type_;
  view.size_ = size_;
  for (ByteReader descriptors(descriptors_); !descriptors.rest().empty();) {
    view.dimensions_ = descriptors.fixed<std::uint32_t>();
    view.name_ = descriptors.bytes(descriptors.fixed<std::uint8_t>());
    const std::uint64_t measure_bytes = size_ * pages::measure_bytes(type_);
    const std::uint64_t element_bytes = pages::element_bytes(type_) * view.dimensions_ * size_;
    view.measures_ = slice(bytes_, offset, measure_bytes);
    offset = round_up(offset + measure_bytes, pages::vector_alignment);
    view.elements_ = slice(bytes_, offset, element_bytes);
    offset += element_bytes;
    if (visit(view)) {
      break;
    }
  }
  return offset;
}

Result<PageView> PageView::open(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.bytes(pages::magic.size()) != pages::magic) {
    return not_a_page(bytes.starts_with('{') ? "it is JSON; use /batch_write or page_from_json()"
                                             : "it does not begin with CPG");
  }
  if (const auto version = in.fixed<std::uint8_t>(); in.ok() && version != pages::format_version) {
    return fail(ErrorCode::invalid_value, "the page has format {}; this release reads format {}",
                version, pages::format_version);
  }
  PageView page;
  page.bytes_ = bytes;
  page.type_ = VectorType{in.fixed<std::uint8_t>()};
  const auto flags = in.fixed<std::uint8_t>();
  page.names_default_ = flags == pages::names_default_flag;
  const auto embeddings = in.fixed<std::uint16_t>();
  page.size_ = in.fixed<std::uint32_t>();
  if (page.type_ > VectorType::int8 || flags > pages::names_default_flag ||
      embeddings > max_embeddings) {
    return not_a_page("its header is invalid");
  }

  const std::string_view rest = in.rest();
  for (std::size_t number = 0; number < embeddings; ++number) {
    const auto dimensions = in.fixed<std::uint32_t>();
    in.bytes(in.fixed<std::uint8_t>());
    if (in.ok()) {
      COBBLE_TRY(pages::check_dimensions(dimensions));
    }
  }
  page.descriptors_ = rest.substr(0, rest.size() - in.rest().size());
  const std::uint64_t last_string = 2 * std::uint64_t{page.size_};
  page.string_ends_ = in.bytes((last_string + 1) * sizeof(std::uint32_t));
  if (!in.ok()) {
    return not_a_page("it is cut short");
  }

  const std::uint64_t strings_start = page.each_embedding([](const auto&) { return false; });
  if (strings_start + load<std::uint32_t>(page.string_ends_, last_string) != bytes.size() ||
      !rises(page.string_ends_)) {
    return not_a_page("the sizes of its parts do not add up to its own");
  }
  page.strings_ = bytes.substr(strings_start);
  return page;
}

std::string_view PageView::string(std::size_t number) const {
  const std::size_t start = number == 0 ? 0 : load<std::uint32_t>(string_ends_, number - 1);
  return strings_.substr(start, load<std::uint32_t>(string_ends_, number) - start);
}

Passage PageView::operator[](std::size_t index) const {
  return {.text = string((2 * index) + 1), .fields = string((2 * index) + 2)};
}

std::vector<EmbeddingView> PageView::embeddings() const {
  std::vector<EmbeddingView> all;
  each_embedding([&all](const EmbeddingView& view) {
    all.push_back(view);
    return false;
  });
  return all;
}

std::optional<EmbeddingView> PageView::embedding(std::string_view name) const {
  std::optional<EmbeddingView> found;
  each_embedding([&](const EmbeddingView& view) {
    if (view.name() == name) {
      found = view;
    }
    return found.has_value();
  });
  return found;
}

}  // namespace cobble
