// The http sources and sinks. A request and its response travel through one chain.
#include <fmt/format.h>

#include <map>

#include "chains/endpoints/rewrite.hpp"
#include "core/query/channel_template.hpp"
#include "core/support/http/url.hpp"

namespace catena::chains::endpoints {
namespace {

constexpr std::string_view formats = "json|text|csv|keyvalue";

constexpr Vocabulary of_servers = {
    "receiver.url basic.auth.enabled basic.auth.users.file tls.certificate.file tls.key.file max.request.bytes",
    "worker.count socket.idle.timeout ssl.protocol tls.store.type trace.log.enabled server.bootstrap.* "
    "header.validation.configurations",
    "ssl.verify.client ssl.configurations request.size.validation.configurations"};

constexpr Vocabulary of_clients = {
    "publisher.url! method headers basic.auth.username basic.auth.password consumer.key consumer.secret token.url "
    "oauth.scope https.truststore.file ssl.verification.disabled proxy.host proxy.port proxy.username proxy.password",
    "socket.idle.timeout chunk.disabled ssl.protocol tls.store.type https.truststore.password client.bootstrap.* "
    "max.pool.active.connections min.pool.idle.connections max.pool.idle.connections executor.service.threads "
    "min.evictable.idle.time time.between.eviction.runs max.wait.time test.on.borrow test.while.idle exhausted.action "
    "blocking.io basic.auth.enabled",
    "oauth.username oauth.password refresh.token body.consumer.key body.consumer.secret ssl.configurations "
    "https.keystore.file https.keystore.password https.keystore.key.password hostname.verification.enabled=true "
    "downloading.enabled=false download.path"};

void check_with(const Endpoint& endpoint, const Vocabulary& common, std::string_view own) {
  endpoint.check({fmt::format("{} {}", common.used, own), common.tuning, common.refused});
}

std::pair<http::Address, std::string> split_url(const Node& url) {
  try {
    return http::parse_url(trim(url.text));
  } catch (const Error& error) {
    throw Mistakes(url.at, error.what());
  }
}

// "'Name:value','Name:{{attribute}}'"
Node headers_in(const Node& written) {
  Node headers;
  for (std::string_view rest = trim(written.text); !rest.empty();) {
    size_t end = rest.find('\'', 1);
    const auto after = [&] { return trim(rest.substr(end + 1)); };
    while (end != std::string_view::npos && !after().empty() && !after().starts_with(','))
      end = rest.find('\'', end + 1);
    const size_t colon = rest.find(':');
    if (!rest.starts_with('\'') || end == std::string_view::npos || colon > end ||
        rest.substr(0, colon).find_first_of("{.") != std::string_view::npos)
      throw Mistakes(written.at, "headers are written like \"'Name:value','Name:{{attribute}}'\", with fixed names");
    put(headers, lower_case(trim(rest.substr(1, colon - 1))),
        text(std::string(trim(rest.substr(colon + 1, end - colon - 1))), written.at));
    rest = trim(without_prefix(after(), ","));
  }
  return headers;
}

// Moves what varies by event into `metadata`, where the transport encodes it. Returns the rest.
std::string fixed_part_of(std::string_view target, const Span& at, Node& metadata) {
  const std::string_view path = target.substr(0, target.find('?'));
  const size_t fixed = query::is_template(path) ? path.rfind('/', path.find("{{")) : path.size();
  if (fixed < path.size()) put(metadata, "metadata.http.path", text(std::string(path.substr(fixed)), at));
  std::string result(path.substr(0, fixed));
  char separator = '?';
  for (const std::string_view pair : split(without_prefix(target.substr(path.size()), "?"), '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    if (query::is_template(name)) throw Mistakes(at, "the name of a query parameter cannot come from an event");
    if (query::is_template(pair)) {
      put(metadata, fmt::format("metadata.http.queryString.{}", name),
          text(std::string(pair.substr(name.size() + 1)), at));
    } else if (!pair.empty()) {
      result += fmt::format("{}{}", std::exchange(separator, '&'), pair);
    }
  }
  return result;
}

Node credentials_of(const Endpoint& sink) {
  const Options options = sink.options();
  const Node oauth = map({{"clientId", options["consumer.key"]},
                          {"clientSecret", options["consumer.secret"]},
                          {"tokenUrl", options["token.url"]},
                          {"scope", options["oauth.scope"]}});
  const Node basic = map({{"username", options["basic.auth.username"]}, {"password", options["basic.auth.password"]}});
  if (is_set(oauth) && is_set(basic))
    throw Mistakes(basic.at, "a sink signs in with a password or with OAuth, not both");
  Node result = is_set(oauth) ? oauth : basic;
  if (is_set(result)) put(result, "authenticationType", sink.say(is_set(oauth) ? "OAUTH2" : "HTTP_BASIC"));
  return result;
}

ChainDefinition client_chain(const Endpoint& sink) {
  check_with(sink, of_clients, sink.is("http-call") ? "sink.id!" : "");
  const Options options = sink.options();
  const Node url = options["publisher.url"], authority = options["https.truststore.file"], method = options["method"];
  if (query::is_template(url.text.substr(0, url.text.find_first_of("/?", url.text.find("//") + 2))))
    throw Mistakes(url.at, "the host cannot come from an event", "use a sink for each host");
  if (lower_case(authority.text).ends_with(".jks"))
    throw Mistakes(authority.at, "Java's stores cannot be read", "export it as PEM, with keytool -exportcert -rfc");
  const auto [address, target] = split_url(url);
  Node metadata =
      map({{"metadata.http.method",
            query::is_template(method.text) ? method : options.choice("method", "POST|PUT|PATCH|GET|DELETE|HEAD")}});
  // Fixed headers stay with the transport, so a dead letter, which keeps no credentials, has them when it is retried.
  Node fixed_headers;
  const Node headers = headers_in(options["headers"]);
  for (const auto& [name, value] : headers.entries) {
    query::is_template(value.text) ? put(metadata, "metadata.http.headers." + name.text, value)
                                   : put(fixed_headers, name.text, value);
  }
  const Node login = map({{"username", options["proxy.username"]}, {"password", options["proxy.password"]}});
  const Node transport = map(
      {{"host", text(address.host, url.at)},
       {"port", text(std::to_string(address.port), url.at)},
       {"basePath", text(fixed_part_of(target, url.at, metadata), url.at)},
       {"tls", address.uses_tls ? sink.say("true") : Node()},
       {"tlsCertificateAuthorityFile", authority},
       {"tlsAcceptUnrecognizedCertificates", options.if_on("ssl.verification.disabled")},
       {"headers", fixed_headers},
       {"authentication", credentials_of(sink)},
       {"proxy", map({{"host", options["proxy.host"]}, {"port", options["proxy.port"]}, {"authentication", login}})}});
  return sink.chain(writer_of(sink, metadata, formats), sink.element("httpClient", transport));
}

// The classifier picks a source by the status, and that source's reader does the rest.
void add_responses(const Endpoint& sink, const std::vector<const Endpoint*>& sources, ChainDefinition& chain) {
  if (sources.empty()) return;
  std::vector<Node> rules;
  std::vector<std::string> statuses;
  std::optional<Node> time;
  for (const Endpoint* each : sources) {
    Endpoint source = *each;
    source.request = &sink.stream->schema;
    source.check({"sink.id! http.status.code", "", "allow.streaming.responses=false"});
    const Node given = source.options()["http.status.code"], status = is_set(given) ? given : source.say("200");
    if (std::ranges::count(sources, source.stream, &Endpoint::stream) > 1)
      throw Mistakes(status.at, "a stream takes one source from each sink", "join their codes with |");
    if (time && time->text != source.timestamp_field().text)
      throw Mistakes(source.options().at(), "the responses to one sink need the same timestamp.field");
    time = source.timestamp_field();
    put(chain.elements.front().options, "allowFutureTimes", source.options().if_on("timestamp.allow.future"));
    rules.push_back(map({{source.address().text, list({map({{"regex:metadata.http.statusCode", status}})})}}));
    statuses.push_back(status.text);
    Element reader = reader_of(source);
    put(reader.options, "eventType", source.address());
    if (reader.options.mentions("metadata.requestId.")) put(chain.elements[1].options, "remember", sink.say("true"));
    chain.elements.insert(chain.elements.end() - 1, reader);
  }
  chain.elements.insert(chain.elements.end() - 1, sink.element("classifierCodec", map({{"rules", list(rules)}})));
  put(chain.elements.front().options, "allowMissing", sink.say("true"));
  put(chain.elements.front().options, "timestampField", *time);
  put(chain.elements.back().options, "expectedStatuses",
      text(fmt::format("{}", fmt::join(statuses, "|")), rules[0].at));
}

void add_answers(const Endpoint& source, const std::vector<const Endpoint*>& sinks, ChainDefinition& chain) {
  if (sinks.empty()) {
    throw Mistakes(source.options()["source.id"].at, "nothing answers this source",
                   "add a @sink(type='http-service-response') with this source.id, or use type='http'");
  }
  std::vector<Node> channels;
  for (const Endpoint* sink : sinks) {
    sink->check({"source.id! message.id! headers http.status.code"});
    const Options options = sink->options();
    if (!query::is_template(options["message.id"].text))
      throw Mistakes(options["message.id"].at, "this must come from the event", "write message.id='{{messageId}}'");
    if (std::ranges::count(sinks, sink->stream, &Endpoint::stream) > 1)
      throw Mistakes(options.at(), "this stream answers the source twice");
    Node metadata =
        map({{"metadata.requestId", options["message.id"]}, {"metadata.http.statusCode", options["http.status.code"]}});
    const Node headers = headers_in(options["headers"]);
    for (const auto& [name, value] : headers.entries) put(metadata, "metadata.http.headers." + name.text, value);
    Element writer = writer_of(*sink, metadata);
    put(writer.options, "channel", channels.emplace_back(sink->address()));
    chain.elements.insert(chain.elements.begin() + 1, writer);
  }
  put(chain.elements.front().options, "subscribeChannels", list(channels));
  const Node patience = source.options().integer("connection.timeout", 1);
  put(chain.elements.back().options, "responseTimeoutMs", is_set(patience) ? patience : source.say("120000"));
}

class Ports {
 public:
  explicit Ports(Configuration& configuration) : configuration_(configuration) {}

  ChainDefinition server_chain(const Endpoint& source) {
    check_with(source, of_servers, source.is("http-service") ? "source.id! connection.timeout" : "");
    const Options options = source.options();
    const Node given = options["receiver.url"];
    const Node url = is_set(given) ? given : source.say("http://127.0.0.1:9763/" + source.address().text);
    const auto [address, target] = split_url(url);
    std::string path = target.substr(0, target.find('?'));
    if (path.size() > 1 && path.ends_with('/')) path.pop_back();
    if (const auto [first, is_new] = paths_.emplace(std::pair(address.port, path), url.at); !is_new)
      throw Mistakes(url.at, "another source has this port and path", "it is at " + first->second.place());
    const Element reader = reader_of(source, formats);
    const Node transport = map({{"matchPathPrefixes", text(path, url.at)},
                                {"exactPaths", source.say("true")},
                                {"automaticResponses", source.is("http") ? source.say("true") : Node()},
                                {"maxRequestBytes", options.integer("max.request.bytes", 0, 1 << 30)},
                                {"authentication", gate_of(source)}});
    ChainDefinition chain = source.chain(reader, source.element("httpServer", transport));
    chain.manager = manager_for(source, address, url.at);
    return chain;
  }

 private:
  static Node gate_of(const Endpoint& source) {
    const Node enabled = source.options().if_on("basic.auth.enabled"),
               users = source.options()["basic.auth.users.file"];
    if (!is_set(enabled) && is_set(users)) throw Mistakes(users.at, "this needs basic.auth.enabled='true'");
    if (!is_set(enabled)) return {};
    if (!is_set(users))
      throw Mistakes(enabled.at, "Catena has no store of users",
                     "add basic.auth.users.file='...', made by htpasswd -B");
    return map({{"authenticationType", source.say("HTTP_BASIC")}, {"allowedUsersFile", users}});
  }

  std::string manager_for(const Endpoint& source, const http::Address& address, const Span& at) {
    const Node certificate = source.options()["tls.certificate.file"], key = source.options()["tls.key.file"];
    if (address.uses_tls != is_set(certificate) || address.uses_tls != is_set(key))
      throw Mistakes(at, "an https URL, tls.certificate.file and tls.key.file go together");
    const Node settings = map({{"port", text(std::to_string(address.port), at)},
                               {"bindAddress", text(address.host == "localhost" ? "127.0.0.1" : address.host, at)},
                               {"tls", address.uses_tls ? source.say("true") : Node()},
                               {"tlsCertificateFile", certificate},
                               {"tlsKeyFile", key}});
    const std::string name = fmt::format("http:{}", address.port);
    const auto [first, is_new] = settings_.emplace(address.port, settings);
    if (is_new) configuration_.managers.push_back({text(name, at), source.element("httpServer", settings), true});
    if (first->second.canonical() != settings.canonical()) {
      throw Mistakes(at, "sources on one port need the same host, protocol and certificate",
                     "the first is at " + first->second.at.place());
    }
    return name;
  }

  Configuration& configuration_;
  std::map<int, Node> settings_;
  std::map<std::pair<int, std::string>, Span> paths_;
};

// The one that a response names by `key`: in its own app, or else the only one in any.
const Endpoint* asker_of(const Endpoint& response, std::span<const Endpoint> all) {
  const auto [type, key] =
      response.is_source ? std::pair("http-call", "sink.id") : std::pair("http-service", "source.id");
  const Node id = response.options()[key];
  if (!is_set(id))
    throw Mistakes(response.options().at(), response.title() + " needs an option", fmt::format("add {}='...'", key));
  std::vector<const Endpoint*> found;
  std::vector<std::string> ids;
  for (const Endpoint& each : all) {
    if (each.is(type) && ids.emplace_back(each.options()[key].text) == id.text) found.push_back(&each);
  }
  if (std::ranges::count(found, response.app, &Endpoint::app) > 0)
    std::erase_if(found, [&](const Endpoint* each) { return each->app != response.app; });
  if (found.size() == 1) return found[0];
  throw Mistakes(id.at, fmt::format("{} {} has this {}", found.empty() ? "no" : "more than one", type, key),
                 found.empty() ? suggest(id.text, ids) : "");
}

}  // namespace

void add_http(std::span<const Endpoint> all, Configuration& configuration, Report& report) {
  std::map<const Endpoint*, std::vector<const Endpoint*>> responses;
  for (const Endpoint& each : all) {
    if (each.type.ends_with("-response")) report.attempt([&] { responses[asker_of(each, all)].push_back(&each); });
  }
  Ports ports(configuration);
  for (const Endpoint& each : all) {
    if (!each.type.starts_with("http") || each.type.ends_with("-response")) continue;
    report.attempt([&] {
      ChainDefinition chain = each.is_source ? ports.server_chain(each) : client_chain(each);
      if (each.is("http-service")) add_answers(each, responses[&each], chain);
      if (each.is("http-call")) add_responses(each, responses[&each], chain);
      (each.is_source ? configuration.dynamic_chains : configuration.start_chains).push_back(std::move(chain));
    });
  }
}

}  // namespace catena::chains::endpoints
