// `catena status`: what the admin server's page shows, as a table.
#include <httplib.h>

#include "chains/cli/commands.hpp"
#include "chains/config/configuration.hpp"
#include "core/support/arena.hpp"
#include "core/support/http/url.hpp"
#include "core/support/json.hpp"
#include "core/support/log.hpp"
#include "core/support/text.hpp"

namespace catena::chains {
namespace {

// Without a path, since httplib would take the whole of such a URL for the name of a host.
std::string url_of(const std::string& address) {
  if (address.empty()) return url_of(std::to_string(AdminSettings::usual_port));
  if (parse_number<uint16_t>(address)) return "http://127.0.0.1:" + address;
  try {
    return http::parse_url(address.find("://") == std::string::npos ? "http://" + address : address).first.origin();
  } catch (const Error& error) {
    throw Mistakes({}, fmt::format("{} is not an address: {}", quote(address), error.what()));
  }
}

const char* unit_of(std::string_view kind) {
  return kind == "host" ? " bytes" : kind == "store" ? " rows" : " messages";
}

Value fetch_status(httplib::Client& client, const std::string& url, Arena& arena) {
  const httplib::Result result = client.Get("/status");
  if (result.error() == httplib::Error::SSLServerVerification)
    throw Error("the certificate of {} is not trusted, or is for another name; SSL_CERT_FILE can name its authority",
                url);
  if (!result) throw Error("nothing answers at {}; is Catena running there with --admin?", url);
  if (result->status == 401) throw Error("{} needs its token in CATENA_ADMIN_TOKEN", url);
  if (result->status != 200) throw Error("{} answered {}: {}", url, result->status, quote(result->body));
  require_utf8(result->body);
  return JsonReader().parse(arena.copy(std::string_view(result->body)), arena);
}

}  // namespace

int show_status(const std::string& address) {
  const std::string url = url_of(address);
  httplib::Client client(url);
  if (const char* token = std::getenv("CATENA_ADMIN_TOKEN")) client.set_bearer_token_auth(token);
  OwnedArena arena;
  const Value earlier = fetch_status(client, url, arena);
  std::this_thread::sleep_for(std::chrono::seconds(1));
  const Value now = fetch_status(client, url, arena);
  const auto seconds = static_cast<double>(now["clock"].integer() - earlier["clock"].integer()) / 1000;
  std::map<std::string_view, int64_t> counts;
  for (const Value& node : earlier["nodes"].items()) {
    if (!node["count"].is_null()) counts[node["id"].text()] = node["count"].integer();
  }

  constexpr std::string_view row = "{:40} {:>14} {:>11} {:>8} {:>16}\n";
  const auto figure = [](Value value) { return value.is_null() ? "" : to_json(value); };
  fmt::print(row, "", "TOTAL", "A SECOND", "ERRORS", "HOLDS");
  for (const std::string_view towards : {"host", "", "transport"}) {
    std::string_view owner;
    for (const Value& node : now["nodes"].items()) {
      if (node["towards"].text() != towards) continue;
      if (std::exchange(owner, node["owner"].text()) != node["owner"].text())
        fmt::print("{} {}{}\n", towards.empty() ? "app" : "chain", log::printable(owner),
                   towards.empty()     ? ""
                   : towards == "host" ? ", in"
                                       : ", out");
      const auto before = counts.find(node["id"].text());
      const std::string rate =
          before == counts.end()
              ? ""
              : fmt::format("{:.0f}", std::max<double>(0, node["count"].integer() - before->second) / seconds);
      const std::string kind = towards.empty() ? fmt::format("{} ", node["kind"].text()) : "";
      fmt::print(row, "  " + kind + log::printable(node["name"].text()), figure(node["count"]), rate,
                 figure(node["errors"]),
                 figure(node["depth"]) + (node["depth"].is_null() ? "" : unit_of(node["kind"].text())));
    }
  }
  for (const auto& [name, value] : now["values"].fields())
    fmt::print("{} = {}\n", log::printable(name.text()), to_json(value));
  fmt::print("{}; {}, and {} refused\n", now["ready"] == Value(true) ? "running" : "intake is held up",
             plural(now["deadLetters"].integer(), "dead letter"), now["refused"].integer());
  return 0;
}

}  // namespace catena::chains
