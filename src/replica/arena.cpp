#include "replica/arena.hpp"

#include <boost/interprocess/mem_algo/rbtree_best_fit.hpp>
#include <boost/interprocess/sync/mutex_family.hpp>

#include <new>

namespace cobble {

struct Arena::Algorithm
    : boost::interprocess::rbtree_best_fit<boost::interprocess::null_mutex_family, void*, 16> {
  explicit Algorithm(std::size_t bytes) : rbtree_best_fit(bytes, 0) {}
};

void* Arena::allocate(std::size_t bytes) {
  if (algorithm_ == nullptr) {
    algorithm_ = new (region_.data()) Algorithm(region_.size());
  }
  return algorithm_->allocate(bytes);
}

void Arena::free(void* block) { algorithm_->deallocate(block); }

}  // namespace cobble
