#include "sql/libpq.hpp"

#include "base/shared_library.hpp"

namespace cobble {
namespace {

Result<Libpq> find_libpq() {
  COBBLE_ASSIGN(const auto library, SharedLibrary::open({"libpq.so.5"}));
  Libpq pq;
#define COBBLE_LIBPQ_FIND(name) COBBLE_TRY(library.find("PQ" #name, pq.name));
  COBBLE_LIBPQ_FUNCTIONS(COBBLE_LIBPQ_FIND)
#undef COBBLE_LIBPQ_FIND
  return pq;
}

}  // namespace

const Result<Libpq>& load_libpq() {
  static const Result<Libpq> loaded = [] {
    Result<Libpq> pq = find_libpq();
    return pq ? pq : pq.error().within("PostgreSQL needs libpq 14 or later (Debian's libpq5)");
  }();
  return loaded;
}

}  // namespace cobble
