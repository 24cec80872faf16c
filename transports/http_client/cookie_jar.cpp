#include "transports/http_client/cookie_jar.hpp"

#include <set>

#include "core/support/http/framing.hpp"
#include "core/support/http/metadata.hpp"
#include "transports/http_client/date.hpp"

namespace catena::client {
namespace {

constexpr size_t most_cookies = 200;
constexpr std::time_t never = std::numeric_limits<std::time_t>::max();

bool covers(std::string_view folder, std::string_view path) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

std::string_view path_of(std::string_view target) { return target.substr(0, target.find('?')); }

std::time_t expiry_in(const http::Pairs& attributes, std::time_t now) {
  if (const auto age = parse_number<int64_t>(http::value_in(attributes, "max-age")))
    return now + std::min(*age, never - now);
  return parse_date(http::value_in(attributes, "expires")).value_or(never);
}

}  // namespace

void CookieJar::take(const http::Response& response, std::string_view target) {
  for (const auto& [header, text] : response.headers) {
    const bool has_name = text.find('=') < text.find(';') && !text.starts_with('=');
    if (header != "set-cookie" || !has_name || std::ranges::any_of(text, http::is_control)) continue;
    http::Pairs parts;
    http::for_each_parameter(text, [&](auto name, auto value) {
      parts.emplace_back(parts.empty() ? std::string(name) : lower_case(name), value);
    });
    const http::Pairs attributes(parts.rbegin(), parts.rend() - 1);  // of a repeated one, the last counts
    std::string_view path = http::value_in(attributes, "path");
    if (!path.starts_with('/')) path = target.substr(0, std::max<size_t>(path_of(target).rfind('/'), 1));
    const std::time_t now = std::time(nullptr);
    const std::lock_guard lock(mutex_);
    cookies_[{std::string(path), parts[0].first}] = {parts[0].second, expiry_in(attributes, now), ++uses_};
    std::erase_if(cookies_, [&](const auto& each) { return each.second.expiry <= now; });
    if (cookies_.size() > most_cookies)
      cookies_.erase(std::ranges::min_element(cookies_, {}, [](const auto& each) { return each.second.last_use; }));
  }
}

void CookieJar::add_to(Outgoing& request) {
  const std::lock_guard lock(mutex_);
  if (cookies_.empty()) return;
  std::string text(http::value_in(request.headers, "cookie"));
  std::set<std::string> names;
  http::for_each_parameter(text, [&](std::string_view name, auto) { names.emplace(name); });
  for (auto& [key, cookie] : cookies_) {
    const auto& [path, name] = key;
    if (cookie.expiry <= std::time(nullptr) || !covers(path, path_of(request.target)) || names.contains(name)) continue;
    text += fmt::format("{}{}={}", text.empty() ? "" : "; ", name, cookie.value);
    cookie.last_use = ++uses_;
  }
  if (!text.empty()) request.set_header("cookie", text);
}

}  // namespace catena::client
