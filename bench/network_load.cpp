#include "network_load.hpp"

#include "failure.hpp"
#include "process.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>

namespace cobble::bench {
namespace {

/// When each batch of a round falls due.
class Schedule {
 public:
  Schedule(const Round& round, std::optional<double> rate)
      : end_(round.sweep ? Clock::time_point::max() : after(start_, round.seconds)),
        rate_(round.sweep ? std::nullopt : rate) {}

  [[nodiscard]] Clock::time_point start() const { return start_; }
  [[nodiscard]] Clock::time_point end() const { return end_; }
  /// Nothing if the round holds no more batches.
  [[nodiscard]] std::optional<Clock::time_point> next(Clock::time_point now) const {
    const Clock::time_point due = rate_ ? after(start_, static_cast<double>(taken_) / *rate_) : now;
    return due < end_ || taken_ == 0 ? std::optional(due) : std::nullopt;
  }
  void advance() { ++taken_; }

 private:
  Clock::time_point start_ = Clock::now();
  Clock::time_point end_;
  std::optional<double> rate_;
  std::uint64_t taken_ = 0;
};

/// How long after its end an open loop may still work off its backlog.
constexpr std::chrono::seconds grace(1);

}  // namespace

NetworkLoad::NetworkLoad(Endpoint endpoint, const Workload& workload, Traffic traffic,
                         std::optional<pid_t> server, Dialogue dialogue)
    : endpoint_(std::move(endpoint)),
      workload_(workload),
      traffic_(traffic),
      server_(server),
      dialogue_(dialogue.ask ? std::move(dialogue) : batch_reads(endpoint_, workload.dataset())) {
  for (unsigned index = 0; index < traffic.connections; ++index) {
    lanes_.push_back({.connection = Connection(endpoint_)});
    watched_.push_back({lanes_.back().connection.descriptor(), POLLIN, 0});
  }
}

Sample NetworkLoad::run(const Round& round) {
  // By default a timer may fire 50 microseconds late, which would count as latency.
  prctl(PR_SET_TIMERSLACK, 1);
  const Usage server_before = server_ ? usage_of(*server_) : Usage{};
  const Usage client_before = usage_of(getpid());
  Sample sample = drive(round);
  sample.client = usage_of(getpid()) - client_before;
  if (server_) {
    sample.server = usage_of(*server_) - server_before;
  }
  return sample;
}

Sample NetworkLoad::drive(const Round& round) {
  Sample sample;
  BatchSource source(workload_, round);
  Schedule schedule(round, traffic_.rate);
  std::size_t busy = 0;
  // Sends what is due while there are idle lanes. Returns when to try again, if a lane is idle.
  const auto send_due = [&]() -> std::optional<Clock::time_point> {
    while (busy < lanes_.size() && !source.exhausted()) {
      const Clock::time_point now = Clock::now();
      const std::optional<Clock::time_point> due = schedule.next(now);
      if (!due || *due > now) {
        return due;
      }
      if (now - grace > schedule.end()) {
        sample.latency.add(now - *due);
        ++sample.unsent;
      } else {
        send(*std::ranges::find_if(lanes_, &Batch::empty, &Lane::batch), source, *due);
        ++busy;
      }
      schedule.advance();
    }
    return std::nullopt;
  };

  for (auto next_due = send_due(); busy > 0 || next_due; next_due = send_due()) {
    wait(next_due);
    for (std::size_t index = 0; index < lanes_.size(); ++index) {
      if (watched_[index].revents != 0 && receive(lanes_[index], round.check, sample)) {
        --busy;
        send_due();
      }
    }
  }
  sample.seconds = std::max(seconds_since(schedule.start()), round.seconds);
  return sample;
}

void NetworkLoad::send(Lane& lane, BatchSource& source, Clock::time_point due) {
  source.next(lane.batch);
  lane.due = due;
  dialogue_.ask(lane.batch, request_);
  lane.request_bytes = request_.size();
  lane.connection.send(request_);
}

void NetworkLoad::wait(std::optional<Clock::time_point> until) {
  timespec timeout{reply_timeout_seconds, 0};
  if (until) {
    const std::chrono::nanoseconds left = std::max(*until - Clock::now(), Clock::duration::zero());
    timeout = {left.count() / std::nano::den, left.count() % std::nano::den};
  }
  const int ready = ppoll(watched_.data(), watched_.size(), &timeout, nullptr);
  throw_if_interrupted();
  if (must(ready, "poll") == 0 && !until) {
    throw Failure("no reply for " + std::to_string(reply_timeout_seconds) + " seconds");
  }
}

bool NetworkLoad::receive(Lane& lane, Check check, Sample& sample) const {
  const std::string_view received = lane.connection.receive();
  if (lane.batch.empty()) {
    throw Failure("wrong reply: it answers no request");
  }
  const std::optional<std::uint64_t> bytes = dialogue_.hear(received, lane.batch, check);
  if (!bytes) {
    return false;
  }
  sample.latency.add(Clock::now() - lane.due);
  sample.bytes += *bytes;
  sample.wire_bytes += lane.request_bytes + received.size();
  ++sample.batches;
  lane.batch.clear();
  return true;
}

}  // namespace cobble::bench
