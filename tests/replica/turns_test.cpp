#include "replica/turns.hpp"

#include "support/test.hpp"

#include <future>

namespace cobble::test {

TEST_CASE("turns go in order of arrival, and only while there are places") {
  ThreadPool pool("test", 1);
  Turns turns(4, pool);
  std::string order;
  const auto admitted = [&] {
    const auto seen = std::make_shared<std::promise<std::string>>();
    pool.post([&, seen] { seen->set_value(order); });
    return seen->get_future().get();
  };

  CHECK(turns.try_take(1000));  // It takes half.
  CHECK(turns.try_take(1));
  CHECK(turns.try_take(2));
  CHECK_FALSE(turns.try_take(1));
  turns.await(2, [&] { order += 'a'; });
  turns.await(1, [&] { order += 'b'; });
  turns.await(1, [&] { order += 'c'; });
  turns.give_back(1);
  CHECK(admitted().empty());

  turns.give_back(1000);
  CHECK(admitted() == "a");
  turns.give_back(2);
  CHECK(admitted() == "abc");
  CHECK_FALSE(turns.try_take(1));

  turns.give_back(1);
  turns.await(1, [&] { order += 'd'; });
  CHECK(admitted() == "abcd");
}

}  // namespace cobble::test
