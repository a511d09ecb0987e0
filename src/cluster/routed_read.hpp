// One read through a router, from its first request until its losing ones are drained.
// Every request names one version by its id, so a reply never mixes versions.
#pragma once

#include "cluster/attempt.hpp"
#include "cluster/steering.hpp"

#include <list>

namespace cobble {

class RoutedRead final : public Activity {
 public:
  /// Copies the query. `wake` must have `advance` called; it is needed only with a neighbour.
  RoutedRead(Routing& routing, const Query& query, ReadCallback done, std::function<void()> wake);
  ~RoutedRead() override { --routing_.under_way; }

  void add_interests(std::vector<pollfd>& interests) const override;
  [[nodiscard]] Instant expiry() const override;
  void advance(std::span<const pollfd> events) override;
  [[nodiscard]] bool finished() const override { return !done_ && requests_.empty(); }
  void refuse(const Error& error) override { answer(error); }

 private:
  /// The keys of one partition, or its range.
  struct Piece {
    std::uint32_t partition = 0;
    boost::container::small_vector<std::uint32_t, 2> keys{};  // Those not yet settled.
    boost::container::small_vector<std::size_t, 2> tried{};   // Nodes of the sighting.
    unsigned awaited = 0;  // Requests that are expected to answer.
    bool lagged = false;   // A copy was not yet at `after`.
    bool open = true;
  };
  enum class Purpose : std::uint8_t { first, hedge, probe };
  struct Request {
    std::optional<Attempt> attempt{};
    std::vector<Piece*> pieces{};  // Empty once the read has begun anew.
    std::vector<std::uint32_t> keys{};
    std::string node{};
    Purpose purpose = Purpose::first;
    bool awaited = true;
    bool may_hedge = true;
    Instant excused_until{};
  };
  using Groups = std::map<std::size_t, std::vector<Piece*>>;

  void step(Instant now);
  bool look_at_map(Instant now);
  Result<void> cut_into_pieces(const PlacedVersion& placed);
  void pause(Instant now);

  Candidates candidates_for(const Piece& piece, Instant now);
  Groups group(std::span<Piece* const> pieces, std::span<const Candidates> candidates);
  void dispatch(Instant now);
  void probe(std::span<Piece* const> pieces, std::span<const Candidates> candidates,
             const Groups& asked, Instant now);
  void watch(Request& request, Instant now);
  void send(std::size_t node, std::vector<Piece*> pieces, Purpose purpose);
  bool collect(std::span<const pollfd> events);
  void take(Request& request, Result<Values> outcome);
  static void stop_awaiting(Request& request);
  void reconsider(std::span<Piece* const> stranded, Instant now);

  [[nodiscard]] bool is_outstanding(const Piece& piece) const;
  [[nodiscard]] Error failure(ErrorCode code, std::string_view what) const;
  void conclude(const Error& if_incomplete);
  void answer(Result<Values> values);

  Routing& routing_;
  ReadCallback done_;
  std::function<void()> wake_;
  std::string bytes_;
  std::vector<std::string_view> keys_;
  Query query_;  // Its views are of the two above.
  Instant began_ = std::chrono::steady_clock::now();
  Instant deadline_ = Instant::max();
  Instant next_look_ = Instant::max();

  std::shared_ptr<const Sighting> sighting_;
  const PlacedVersion* placed_ = nullptr;
  std::string node_operation_;
  std::vector<Piece> pieces_;
  std::list<Request> requests_;
  std::vector<Values::Slot> slots_;
  std::vector<Values> replies_;
  std::optional<Values> whole_reply_;
  std::map<std::string, std::string> complaints_;  // By node.

  // While it waits for a newer map, or for copies to catch up.
  std::optional<Instant> paused_until_ = began_;
  std::uint64_t map_request_ = 0;
  unsigned pauses_ = 0;
  ErrorCode cause_ = ErrorCode::unavailable;  // If no copy answers.
};

}  // namespace cobble
