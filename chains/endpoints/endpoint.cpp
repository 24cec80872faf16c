#include "chains/endpoints/endpoint.hpp"

#include <map>

#include "core/support/text.hpp"

namespace catena::chains::endpoints {
namespace {

std::string type_of(const Options& options, bool is_source) {
  const Node written = options["type"];
  if (const Node name = options["ref"]; is_set(name) && !is_set(written))
    throw Mistakes(name.at, "Catena has no deployment file to refer to",
                   "write the options here, with ${name} for those that vary");
  if (!is_set(written)) throw Mistakes(options.at(), "this needs a type", "add one, such as type='http'");
  if (equal_ignoring_case(written.text, "http-request")) return is_source ? "http-service" : "http-call";
  if (equal_ignoring_case(written.text, "http-response"))
    return is_source ? "http-call-response" : "http-service-response";
  return options
      .choice("type", is_source ? "http|http-service|http-call-response|kafka|mqtt|file|inMemory"
                                : "http|http-call|http-service-response|kafka|mqtt|file|log|inMemory")
      .text;
}

// A sink that is broadcast is one sink for each destination.
std::vector<Annotation> destinations_of(const Annotation& sink) {
  const Annotation* const distribution = Options(sink).nested("distribution");
  if (!distribution) return {sink};
  const Options options(*distribution);
  options.choice("strategy", "broadcast");
  options.check({"strategy!"}, "@distribution");
  std::vector<Annotation> sinks;
  for (const Annotation& destination : distribution->nested) {
    auto& elements = sinks.emplace_back(sink).elements;
    for (const Annotation::Element& own : destination.elements) {
      std::erase_if(elements, [&](const Annotation::Element& each) { return each.key == own.key; });
      elements.push_back(own);
    }
  }
  if (sinks.empty()) throw Mistakes(options.at(), "@distribution needs a @destination");
  return sinks;
}

}  // namespace

std::vector<Endpoint> find_endpoints(const Apps& apps, Report& report) {
  std::vector<Endpoint> found;
  std::map<std::string, int> namesakes;
  const auto add = [&](size_t app, const query::Stream& stream, bool is_source, const Annotation& written) {
    const std::string type = type_of(Options(written), is_source);
    std::string id = fmt::format("{}/{}-{}", apps.entries[app].address_of(stream), type, is_source ? "source" : "sink");
    if (const int number = ++namesakes[id]; number > 1) id += fmt::format("-{}", number);
    found.push_back({app, &apps.entries[app], &stream, is_source, written, type, id});
  };
  for (size_t app = 0; app < apps.entries.size(); ++app) {
    for (const query::Stream& stream : apps.entries[app].app.plan().streams) {
      for (const Annotation& source : stream.sources) report.attempt([&] { add(app, stream, true, source); });
      for (const Annotation& sink : stream.sinks) {
        report.attempt([&] {
          for (const Annotation& each : destinations_of(sink)) add(app, stream, false, each);
        });
      }
    }
  }
  return found;
}

void Endpoint::check(const Vocabulary& vocabulary) const {
  const std::string used =
      fmt::format("{} on.error {}", vocabulary.used, is_source ? "timestamp.field timestamp.allow.future" : "");
  options().check({used, vocabulary.tuning, vocabulary.refused}, title());
  options().choice("on.error", "log|wait|stream|store");
}

Node Endpoint::timestamp_field() const {
  const Node field = options()["timestamp.field"];
  if (!is_set(field)) return field;
  if (field.text.starts_with("trp:")) return property_path(*this, field.text.substr(4), field.at);
  if (find_attribute(stream->schema, field.text)) return text("payload." + field.text, field.at);
  throw Mistakes(field.at, fmt::format("the stream has no attribute '{}'", field.text),
                 suggest(field.text, stream->schema, &Attribute::name));
}

// The reader has already refused what is missing, and a null that was sent is an event's value.
Element Endpoint::host() const {
  return element("apama.eventMap", is_source ? map({{"defaultEventType", address()},
                                                    {"allowMissing", say("true")},
                                                    {"timestampField", timestamp_field()},
                                                    {"allowFutureTimes", options().if_on("timestamp.allow.future")}})
                                             : map({{"subscribeChannels", address()}}));
}

ChainDefinition Endpoint::chain(Element codec, Element transport) const {
  return {say(id), {host(), std::move(codec), std::move(transport)}, true};
}

Node property_path(const Endpoint& source, std::string_view name, const Span& at) {
  const auto path = [&](std::string_view section, std::string_view key) {
    return text(fmt::format("metadata.{}{}", section, key), at);
  };
  if (source.is("http-service") && name == "messageId") return path("", "requestId");
  if (source.is("http-call-response") && name == "HTTP_STATUS_CODE") return path("http.", "statusCode");
  if (source.is("http-call-response") && source.request && find_attribute(*source.request, name))
    return path("requestId.", name);
  if (source.type.starts_with("http") && name == "HTTP_METHOD") return path("http.", "method");
  if (source.type.starts_with("http")) return path("http.headers.", lower_case(name));
  static const std::map<std::string, std::map<std::string, std::string, std::less<>>> fixed = {
      {"kafka",
       {{"topic", "topic"},
        {"partition", "partition"},
        {"offset", "offset"},
        {"key", "key"},
        {"record.timestamp", "timestamp"}}},
      {"mqtt", {{"topic", "topic"}}},
      {"file", {{"file.path", "path"}, {"line", "line"}}},
      {"inMemory", {}}};
  const auto& known = fixed.at(source.type);
  if (const auto found = known.find(name); found != known.end()) return path(source.type + ".", found->second);
  throw Mistakes(at, fmt::format("{} has no property '{}'", source.title(), name),
                 suggest(name, known, [](const auto& each) { return each.first; }));
}

}  // namespace catena::chains::endpoints
