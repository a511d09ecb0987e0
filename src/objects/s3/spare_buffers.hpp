// Memory that downloads pass on to each other, since the first touch of fresh memory costs more
// than the copy into it.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace cobble::s3 {

/// Thread-safe. It holds no more buffers than were once in use together.
class SpareBuffers {
 public:
  /// The one that the downloads under way share. It is freed with the last of them.
  static std::shared_ptr<SpareBuffers> shared() {
    static std::mutex mutex;
    static std::weak_ptr<SpareBuffers> current;
    const std::lock_guard lock(mutex);
    auto spares = current.lock();
    if (!spares) {
      current = spares = std::make_shared<SpareBuffers>();
    }
    return spares;
  }

  std::string take() {
    const std::lock_guard lock(mutex_);
    std::string buffer;
    if (!buffers_.empty()) {
      buffer = std::move(buffers_.back());
      buffers_.pop_back();
    }
    return buffer;
  }

  void give_back(std::string buffer) {
    const std::lock_guard lock(mutex_);
    buffers_.push_back(std::move(buffer));
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> buffers_;  // Guarded by mutex_.
};

}  // namespace cobble::s3
