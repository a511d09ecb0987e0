#include "net/workers.hpp"

#include <fmt/format.h>

namespace cobble::server {

Workers::Workers() {
  // In the order of `Lane`. Writers mostly wait, and those that wait together share one commit.
  queues_.emplace_back("reports", 4, 1024);
  queues_.emplace_back("writes", 32, 2048);
  queues_.emplace_back("uploads", 8, 256);
  queues_.emplace_back("verifications and compactions", 2, 16);
  queues_.emplace_back("imports", 2, 16);
  // Apart, because the maintenance of one node waits for these of all.
  queues_.emplace_back("jobs for other nodes", 2, 16);
  queues_.emplace_back("reads of events and of DynamoDB items", 32, 2048);
}

Result<void> Workers::submit(Lane lane, Task task) {
  Queue& queue = queues_[static_cast<std::size_t>(lane)];
  if (++queue.accepted > queue.limit) {
    --queue.accepted;
    return Error{ErrorCode::overloaded,
                 fmt::format("too many {} are under way; the limit is {}; retry later", queue.name,
                             queue.limit)};
  }
  queue.pool.post([&queue, task = std::move(task)] mutable {
    task();
    --queue.accepted;
  });
  return {};
}

void Workers::follow_up(Lane lane, Task task) {
  queues_[static_cast<std::size_t>(lane)].pool.post(std::move(task));
}

}  // namespace cobble::server
