#include "cluster/lookout.hpp"

#include "base/errors.hpp"

#include <algorithm>

namespace cobble {
namespace {

using namespace std::chrono_literals;

/// However many reads ask for a fetch.
constexpr auto least_period = 5ms;
constexpr std::size_t informants_at_a_time = 3;

}  // namespace

Lookout::Lookout(ClientOptions access, std::vector<std::string> seeds)
    : access_(std::move(access)),
      seeds_(std::move(seeds)),
      trust_(std::make_shared<const TlsTrust>(access_.tls_ca)) {}

void Lookout::start(const ClusterView& first, Fetch fetch, std::chrono::milliseconds period) {
  adopt(first);
  informant_.reset();  // From now on it has less patience.
  ticker_.start("cobble-lookout", [this, fetch = std::move(fetch), period] {
    const std::uint64_t round = ++begun_;
    if (const auto view = fetch()) {
      adopt(*view);
    }
    std::unique_lock lock(mutex_);
    ended_ = round;
    fetched_.notify_all();
    lock.unlock();
    std::this_thread::sleep_for(least_period);
    return period;
  });
}

void Lookout::stop() {
  ticker_.stop();
  const std::lock_guard lock(mutex_);
  ended_ = UINT64_MAX;
  fetched_.notify_all();
}

void Lookout::adopt(const ClusterView& view) {
  const auto last = current();
  Sighting next{view};
  for (const NodeRow& node : view.map->nodes) {
    const NodeRow* const known = last ? last->map->node(node.id) : nullptr;
    if (known != nullptr && known->url == node.url) {
      next.peers.push_back(last->peers[known - last->map->nodes.data()]);
      continue;
    }
    ClientOptions options = access_;
    options.url = node.url;
    auto remote = RemoteNode::open(options, trust_);
    if (remote) {
      std::ignore = (*remote)->resolve();  // Its calls fail, and look again.
    }
    next.peers.emplace_back(new Peer{node.url, std::move(remote)});
  }
  auto published = std::make_shared<const Sighting>(std::move(next));
  const std::lock_guard lock(mutex_);
  sighting_.swap(published);
}

std::shared_ptr<const Sighting> Lookout::current() {
  const std::lock_guard lock(mutex_);
  return sighting_;
}

std::uint64_t Lookout::request() {
  const std::uint64_t round = begun_ + 1;
  ticker_.wake();
  return round;
}

std::shared_ptr<const Sighting> Lookout::fresh() {
  const std::uint64_t round = request();
  std::unique_lock lock(mutex_);
  fetched_.wait_for(lock, 4s, [&] { return answered(round); });
  return sighting_;
}

Result<ClusterView> Lookout::ask_servers() {
  const auto last = current();
  std::vector<std::string> urls = seeds_;
  for (const auto& peer : last ? last->peers : std::vector<std::shared_ptr<Peer>>()) {
    urls.push_back(peer->url);
  }
  const auto ask = [&]() -> Result<ClusterView> {
    if (!informant_) {
      ClientOptions options = access_;
      options.url = urls[informants_tried_++ % urls.size()];
      if (last) {  // Others can be asked instead.
        options.timeout = options.connect_timeout = 1s;
      }
      COBBLE_ASSIGN(informant_, RemoteNode::open(options, trust_));
      informed_at_ = std::chrono::steady_clock::now();
      COBBLE_TRY(informant_->resolve());
    }
    COBBLE_ASSIGN(
        const std::string reply,
        informant_->call({"GET", fmt::format("/cluster/map/{}", last ? last->map->id : 0)}));
    return decode_view(reply, last ? last->map : nullptr);
  };
  Result<ClusterView> view = fail(ErrorCode::unavailable, "there is no server to ask");
  for (std::size_t tries = 0; tries < std::min(urls.size(), informants_at_a_time); ++tries) {
    view = ask();
    if (view && (!last || view->as_of > last->as_of)) {
      informed_at_ = std::chrono::steady_clock::now();
      return view;
    }
    // One that has no news for long may have lost the catalog while others have not.
    if (!view || std::chrono::steady_clock::now() - informed_at_ > 1s) {
      informant_.reset();
    }
    if (view) {
      return fail(ErrorCode::unavailable, "there is no news");
    }
  }
  return view;
}

}  // namespace cobble
