#include "transports/http_server/site.hpp"

#include "core/support/http/listener.hpp"

namespace catena {
namespace {

struct Vacancies {
  std::mutex mutex;
  std::vector<std::pair<Site, std::weak_ptr<http::Server>>> list;
};

Vacancies& vacancies() {
  static Vacancies all;
  return all;
}

bool share_a_port(const Site& a, const Site& b) {
  return std::ranges::any_of(a.addresses, [&](const auto& address) {
    return std::ranges::count(b.addresses, address.second, &std::pair<std::string, int>::second) > 0;
  });
}

}  // namespace

std::shared_ptr<http::Server> Site::open() const {
  const std::lock_guard lock(vacancies().mutex);
  for (auto& [site, left] : vacancies().list) {
    if (site == *this && !left.expired()) return std::exchange(left, {}).lock();
  }
  for (auto& [site, left] : vacancies().list) {
    if (!share_a_port(site, *this)) continue;
    if (const auto server = std::exchange(left, {}).lock()) server->stop_accepting();
  }
  std::vector<File> listeners;
  for (const auto& [host, port] : addresses)
    std::ranges::move(http::listen_on(host, port), std::back_inserter(listeners));
  return std::make_shared<http::Server>(std::move(listeners));
}

void Site::leave(const std::shared_ptr<http::Server>& server) const {
  server->suspend();
  const std::lock_guard lock(vacancies().mutex);
  std::erase_if(vacancies().list, [](const auto& each) { return each.second.expired(); });
  vacancies().list.emplace_back(*this, server);
}

}  // namespace catena
