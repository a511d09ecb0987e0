#include <cobble/pillar.hpp>

#include "api/backend.hpp"
#include "base/errors.hpp"
#include "pillar/feeding.hpp"

namespace cobble {

Pillar Database::pillar() const { return Pillar({backend_, &backend_->pillar()}); }

Result<LoadReport> Pillar::put(std::span<const std::string_view> documents) const {
  pillar::Intake intake;
  for (const std::string_view document : documents) {
    intake.items.push_back(
        {document, fmt::format("document {} of a call", intake.items.size() + 1)});
  }
  return service_->prepare(std::move(intake))();
}

Result<LoadReport> Pillar::load(const LoadOptions& options) const {
  return pillar::load(*service_, options);
}

Result<std::string> Pillar::get(std::string_view url) const { return service_->get(url); }

Result<void> Pillar::set_blocked(std::string_view url, bool blocked) const {
  return service_->set_blocked(url, blocked);
}

Result<void> Pillar::set_subset(const Subset& subset) const { return service_->set_subset(subset); }

Result<void> Pillar::drop_subset(std::string_view name) const {
  return service_->drop_subset(name);
}

Result<LoadReport> Pillar::backfill(const BackfillOptions& options) const {
  return pillar::backfill(*service_, options);
}

Result<DeliveryReport> Pillar::rebuild(std::string_view table) const {
  return service_->rebuild(table);
}

Result<DeliveryReport> Pillar::deliver(const DeliveryOptions& options) const {
  return service_->deliver(options);
}

Result<std::vector<Reject>> Pillar::rejects(std::uint64_t after) const {
  return service_->rejects(after);
}

Result<void> Pillar::clear_rejects() const { return service_->clear_rejects(); }

Result<PillarStatus> Pillar::status() const { return service_->status(); }

}  // namespace cobble
