// A mutex for each of any number of keys, which takes memory only while it is held.
#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <utility>

namespace cobble {

template <typename Key>
class KeyedMutex {
 public:
  class Lock {
   public:
    Lock(KeyedMutex& owner, Key key) : owner_(owner), key_(std::move(key)) {
      std::unique_lock lock(owner_.mutex_);
      owner_.released_.wait(lock, [this] { return owner_.held_.insert(key_).second; });
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() {
      const std::lock_guard lock(owner_.mutex_);
      owner_.held_.erase(key_);
      owner_.released_.notify_all();
    }

   private:
    KeyedMutex& owner_;
    Key key_;
  };

  [[nodiscard]] Lock lock(Key key) { return {*this, std::move(key)}; }

 private:
  std::mutex mutex_;  // Guards the set.
  std::condition_variable released_;
  std::set<Key> held_;
};

}  // namespace cobble
