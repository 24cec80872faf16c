#include "chains/endpoints/rewrite.hpp"

#include "core/support/text.hpp"

namespace catena::chains {
namespace endpoints {
namespace {

void add_log(const Endpoint& sink, Configuration& configuration) {
  sink.check({"prefix priority"});
  Node level = sink.options().choice("priority", "TRACE|DEBUG|INFO|WARN|ERROR|FATAL|OFF");
  Element writer = writer_of(sink, {}, "json|text|csv|keyvalue|passThrough");
  if (level.text == "OFF") return;
  if (level.text == "FATAL") level.text = "ERROR";
  if (writer.options["format"].text == "passThrough")
    put(writer.options, "format", sink.say("keyvalue"));  // with names
  const Node given = sink.options()["prefix"];
  const Node prefix =
      is_set(given) ? given : sink.say(fmt::format("{} : {}", sink.app->source.name, sink.stream->name));
  configuration.start_chains.push_back(
      sink.chain(writer, sink.element("logTransport", map({{"prefix", prefix}, {"logLevel", level}}))));
}

void warn_of_surprises(const Endpoint& endpoint, Report& report) {
  if (const Node action = endpoint.options()["on.error"]; equal_ignoring_case(action.text, "stream")) {
    report.warn(action.at, fmt::format("{} sends nothing to the fault stream", endpoint.title()),
                "Catena keeps trying through an outage, and what is refused becomes a dead letter");
  }
  if (const Node field = endpoint.options()["timestamp.field"]; is_set(field) && !endpoint.app->plays_back())
    report.warn(field.at, "an event's time is its arrival, so this is ignored", "add @app:playback");
  for (const Annotation& each : endpoint.written.nested) {
    const std::string name = lower_case(each.name.text);
    if (name == "map" || (name == "distribution" && !endpoint.is_source)) continue;
    report.warn(each.name.at, fmt::format("@{} means nothing here, and is ignored", each.name.text),
                name == "payload" || name == "attributes" ? "put it inside @map(...)" : suggest(name, {"map"}));
  }
}

}  // namespace
}  // namespace endpoints

void add_endpoint_chains(const Apps& apps, Configuration& configuration, Report& report) {
  const std::vector<endpoints::Endpoint> all = endpoints::find_endpoints(apps, report);
  for (const endpoints::Endpoint& each : all) {
    report.attempt([&] {
      endpoints::warn_of_surprises(each, report);
      if (each.is("kafka")) add_kafka(each, configuration);
      if (each.is("mqtt")) add_mqtt(each, configuration, report);
      if (each.is("log")) endpoints::add_log(each, configuration);
    });
  }
  endpoints::add_files(all, configuration, report);
  endpoints::add_http(all, configuration, report);
}

}  // namespace catena::chains
