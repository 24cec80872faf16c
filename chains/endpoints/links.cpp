#include "chains/endpoints/links.hpp"

#include <map>

#include "chains/endpoints/endpoint.hpp"
#include "chains/runtime/host_batch.hpp"
#include "core/support/text.hpp"

namespace catena::chains {
namespace {

using endpoints::Endpoint;

std::unique_ptr<Instance> make_codec(const Endpoint& endpoint) {
  constexpr std::string_view formats = "json|text|csv|keyvalue|passThrough";
  endpoint.check({"topic!"});
  const Element element = endpoint.is_source ? reader_of(endpoint, formats) : writer_of(endpoint, {}, formats);
  if (const Node topic = endpoint.options()["topic"]; topic.mentions("{{"))
    throw Mistakes(topic.at, "an inMemory topic cannot come from an event", "filter into a stream for each topic");
  const std::vector<Node::Entry> none;
  return std::make_unique<Instance>(*Registry(none).find(element.alias).api, element, Placement(), host_api());
}

void check_fit(const Link& link, const Endpoint& sink) {
  const Node &written = link.writer->written_options()["format"], &read = link.reader->written_options()["format"];
  const auto is_text = [](const Node& format) { return format.text != "keyvalue" && format.text != "passThrough"; };
  const auto hint = [&] { return "the sink is at " + sink.options().at().place(); };
  if (written.text != read.text && !(is_text(written) && is_text(read)))
    throw Mistakes(read.at, fmt::format("this reads {}, but its topic is written as {}", read.text, written.text),
                   hint());
  const Schema &from = link.from->schema, &to = link.to->schema;
  if (read.text == "passThrough" && !link.reader->written_options().find("locators") && from.size() != to.size())
    throw Mistakes(read.at, fmt::format("this stream is {}, but its topic carries {}", describe(to), describe(from)),
                   hint());
}

Link make_link(const Endpoint& sink, const Endpoint& source) {
  Link link{fmt::format("{} to {}", sink.id, source.address().text),
            sink.app_index,
            source.app_index,
            sink.stream,
            source.stream,
            make_codec(sink),
            make_codec(source),
            {}};
  check_fit(link, sink);
  const Node field = source.timestamp_field();
  link.host.default_type = source.address().text;
  link.host.allows_missing = true;
  link.host.allows_future = true;  // it runs again in recovery, so it cannot go by the wall clock
  if (source.app->plays_back())
    link.host.timestamp_field = endpoints::is_set(field) ? field.text : fmt::format("metadata.{}", Link::time_key);
  return link;
}

}  // namespace

std::vector<Link> make_links(const Apps& apps, Report& report) {
  std::vector<Endpoint> all = endpoints::find_endpoints(apps, report);
  std::erase_if(
      all, [&](const Endpoint& each) { return !each.is("inMemory") || !report.attempt([&] { make_codec(each); }); });
  std::map<std::string, std::vector<const Endpoint*>> sources, sinks;  // by topic
  for (const Endpoint& each : all) (each.is_source ? sources : sinks)[each.options()["topic"].text].push_back(&each);
  std::vector<Link> links;
  for (const Endpoint& each : all) {
    const Node topic = each.options()["topic"];
    const auto& others = each.is_source ? sinks : sources;
    if (const auto found = others.find(topic.text); found == others.end()) {
      report.warn(topic.at,
                  fmt::format("no inMemory {} has the topic '{}'", each.is_source ? "sink" : "source", topic.text),
                  suggest(topic.text, others, [](const auto& other) { return other.first; }));
    } else if (!each.is_source) {
      for (const Endpoint* source : found->second) report.attempt([&] { links.push_back(make_link(each, *source)); });
    }
  }
  return links;
}

}  // namespace catena::chains
