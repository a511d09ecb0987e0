#include "types/pages/pages_type.hpp"

#include "types/embeddings.hpp"
#include "types/pages/encode.hpp"
#include "types/pages/operations.hpp"
#include "types/pages/page_json.hpp"

#include <array>

namespace cobble {
namespace {

class PagesType final : public TableType {
 public:
  explicit PagesType(VectorType vectors) : vectors_(vectors) {}

  Result<void> validate(std::string_view raw) const override {
    return pages::validate(raw, vectors_);
  }

  Result<std::string_view> parse(JsonReader& json, std::string& scratch) const override {
    COBBLE_TRY(pages::parse_page(json, vectors_, scratch));
    return std::string_view(scratch);
  }

  std::string_view render(std::string_view raw, std::string& scratch) const override {
    scratch.clear();
    const auto page = PageView::open(raw);
    if (!page) {
      return "null";  // No table accepts such a value.
    }
    pages::append_page_json(scratch, *page);
    return scratch;
  }

  [[nodiscard]] bool has_embeddings() const override { return true; }

  Result<void> note_embeddings(std::string_view raw, Embeddings& known) const override {
    COBBLE_ASSIGN(const PageView page, PageView::open(raw));
    Embeddings found;
    for (const EmbeddingView& embedding : page.embeddings()) {
      found.emplace(embedding.name(), embedding.dimensions());
    }
    return add_embeddings(known, found);
  }

  Result<Values> evaluate(std::string_view operation, const Values& values,
                          const TableOptions& table) const override {
    return pages::evaluate(operation, values, table);
  }

  [[nodiscard]] std::string spread(std::string_view operation) const override {
    return pages::spread_operation(operation);
  }
  Result<Values> finish_spread(std::string_view operation, Values joined) const override {
    return pages::finish_spread(operation, std::move(joined));
  }

 private:
  VectorType vectors_;
};

}  // namespace

const TableType& pages_type(VectorType vectors) {
  static const std::array types{PagesType(VectorType::f32), PagesType(VectorType::f16),
                                PagesType(VectorType::int8)};
  return types.at(static_cast<std::size_t>(vectors));
}

}  // namespace cobble
