// Asking the partitions of an events table, through any `Reader`.
#pragma once

#include "events/routes.hpp"
#include "replica/reader.hpp"
#include "types/events/operations.hpp"

namespace cobble::events {

struct Ask {
  std::uint32_t partition = 0;
  std::string operation{};
};

/// It keeps the replies whose views it hands out.
class Asker {
 public:
  Asker(Reader& reader, std::string_view table, const TableOptions& options, ReadOptions read = {})
      : table_options(options), read_options(read), reader_(reader), table_(table) {}

  /// All at once. Each reply lasts while `kept` holds it.
  std::vector<Result<std::string_view>> ask(std::span<const Ask> asks);
  Result<DirectoryReply> directory(std::uint32_t partition, const DirectoryQuery& query);
  /// Visits every entry of a partition's directory, or of one ID's, until `visit` gives false.
  Result<void> each_entry(std::uint32_t partition, const std::string& prefix,
                          const std::function<Result<bool>(const DirectoryKey&)>& visit);
  /// Visits the scan's events until `visit` gives false. A child that is absent is `corrupt`.
  Result<void> each_event(std::uint32_t partition, Scan scan,
                          const std::function<Result<bool>(const StoredEvent&)>& visit);

  [[nodiscard]] Bucket bucket_of(const DirectoryKey& entry) const;
  [[nodiscard]] std::uint32_t partition(std::string_view placement) const;

  const TableOptions& table_options;
  ReadOptions read_options;
  std::vector<Values> kept;

 private:
  Reader& reader_;
  std::string_view table_;
};

Ask ask_for(std::uint32_t partition, const Scan& scan);
Scan scan_of_child(const SplitRoute& route, std::size_t child, Scan scan = {});

}  // namespace cobble::events
