#include "chains/runtime/checks.hpp"

#include "chains/correlator/channels.hpp"
#include "chains/correlator/event_map.hpp"
#include "chains/endpoints/options.hpp"
#include "core/query/channel_template.hpp"

namespace catena::chains {
namespace {

std::string describe_payloads(uint32_t kinds) {
  std::string text;
  for (const auto& [kind, name] :
       {std::pair(payload::string, "text"), {payload::list, "lists"}, {payload::map, "maps"}}) {
    if ((kinds & kind) != 0) text += fmt::format("{}{}", text.empty() ? "" : " or ", name);
  }
  return text.empty() ? "other values" : text;
}

bool receives(const Unit::Member& member) {
  return member.chain->transport->shape().input > CATENA_RESPONSES || member.chain->takes_responses();
}

// Whether a message's type or channel may be decided by its content, so that it could enter any stream.
bool may_route_anywhere(const Pipeline& pipeline) {
  const auto routes = [](const std::unique_ptr<Instance>& codec) {
    return codec->mentions("metadata.sag") || codec->mentions("member");
  };
  const bool has_default = !pipeline.host.default_type.empty() || !pipeline.host.default_channel.empty();
  return std::ranges::any_of(pipeline.decoders, routes) || pipeline.host.sort == HostOptions::event_string ||
         (pipeline.has_own_plugins && !has_default);
}

// The streams that some inputs, taken together, may feed.
class Reach {
 public:
  void add(const Pipeline& input) {
    const HostOptions& host = input.host;
    if (host.sort == HostOptions::passthrough) return;
    is_everywhere_ |= may_route_anywhere(input);
    types_.insert(host.default_type);
    channels_.insert(host.default_channel);
    if (host.default_type.empty() && host.default_channel.empty())
      channels_.insert(host.source_channels.begin(), host.source_channels.end());
    for (const std::unique_ptr<Instance>& codec : input.decoders) codecs_.emplace(codec->fingerprint(), codec.get());
  }

  bool includes(const Apps::Entry& app, const query::Stream& stream) const {
    const auto is_read = [&](const std::string& channel) { return channels_.contains(channel); };
    const auto classifies = [&](const auto& codec) {
      return codec.second->mentions(stream.name) || codec.second->mentions(stream.type_name);
    };
    return is_everywhere_ || types_.contains(stream.name) || types_.contains(stream.type_name) ||
           types_.contains(app.address_of(stream)) || is_read(stream.name) ||
           std::ranges::any_of(stream.subscribes, is_read) || std::ranges::any_of(codecs_, classifies);
  }

 private:
  bool is_everywhere_ = false;
  std::set<std::string> types_, channels_;
  std::map<std::string, const Instance*> codecs_;  // one of each that differ
};

bool may_feed_any(const Pipeline& input, const Apps& apps) {
  Reach reach;
  reach.add(input);
  return std::ranges::any_of(apps.entries, [&](const Apps::Entry& app) {
    return std::ranges::any_of(app.app.plan().streams, [&](const query::Stream& stream) {
      return !stream.partition && reach.includes(app, stream);
    });
  });
}

// Rules for a type do not apply to a message that has none yet.
void check_mapper_types(const Pipeline& pipeline, Report& report) {
  const std::string& type = pipeline.host.default_type;
  for (const std::unique_ptr<Instance>& codec : pipeline.decoders) {
    const Node::Entry* rules =
        std::string_view(codec->api.name) == "mapperCodec" ? codec->written_options().find(type) : nullptr;
    if (rules && rules->value.find("towardsHost") && !pipeline.has_own_plugins) {
      report.warn(rules->key.at, "these rules never run, since defaultEventType applies only after the codecs",
                  "put them under \"*\"");
    }
    if (codec->mentions(type) || codec->mentions("sag.type") || codec->mentions("member")) return;
  }
}

void check_input(const Unit::Member& member, const Apps& apps, const EventMapper& mapper, Report& report) {
  const Pipeline& pipeline = *member.pipeline;
  if (pipeline.host.sort == HostOptions::passthrough) {
    if (!pipeline.may_route() && pipeline.host.source_channels.empty()) {
      report.error(pipeline.host_element.alias.at,
                   fmt::format("nothing says where the messages of '{}' go", member.chain->id),
                   "name a channel with defaultChannel");
    }
    return;
  }
  check_mapper_types(pipeline, report);
  const Node& type = pipeline.host_element.options["defaultEventType"];
  if (!type.text.empty() && !mapper.has_type(type.text)) {
    report.error(type.at, fmt::format("no app has a stream '{}'", type.text),
                 apps.entries.empty() ? "pass a .siddhi file that defines it" : mapper.suggest_type(type.text));
  } else if (type.text.empty() && !member.chain->takes_responses() &&
             !mapper.has_channel(pipeline.host.default_channel) && !may_feed_any(pipeline, apps)) {
    report.error(pipeline.host_element.alias.at,
                 fmt::format("nothing says which stream the messages of '{}' enter", member.chain->id),
                 "name one with defaultEventType");
  }
}

void check_playback(const Apps::Entry& entry, const Reach& timed, Report& report) {
  const auto& streams = entry.app.plan().streams;
  const auto gets_times = [&](const query::Stream& stream) {
    const auto has_times = [](const query::syntax::Annotation& source) {
      const endpoints::Options options(source);
      return !options["timestamp.field"].text.empty() || equal_ignoring_case(options["type"].text, "inMemory");
    };
    return std::ranges::any_of(stream.sources, has_times) || timed.includes(entry, stream);
  };
  if (!entry.plays_back() || streams.empty() || std::ranges::any_of(streams, gets_times)) return;
  report.warn(streams[0].at, "under @app:playback time comes from the events, but no input says where they have it",
              "give a @source timestamp.field='attribute', or give a chain a timestampField");
}

void check_loose_ends(const Apps::Entry& entry, const Reach& fed,
                      const std::function<bool(const std::string&)>& has_taker, Report& report) {
  for (const query::Stream& stream : entry.app.plan().streams) {
    if (stream.partition) continue;
    if (!stream.is_inserted_into && stream.sources.empty() && !fed.includes(entry, stream)) {
      report.warn(stream.at, fmt::format("nothing feeds the stream '{}'", stream.name),
                  fmt::format("give it a @source, or give a chain 'defaultEventType: {}'", stream.type_name));
    }
    const bool is_taken = !stream.sinks.empty() || std::ranges::any_of(stream.publishes, has_taker);
    if (stream.is_inserted_into && !stream.is_queried && !is_taken) {
      report.warn(stream.at, fmt::format("nothing takes the output '{}'", stream.name),
                  fmt::format("give it a @sink, or give a chain 'subscribeChannels: {}'", stream.publishes[0]));
    }
  }
}

}  // namespace

void check_payloads(const Pipeline& pipeline, const Instance& transport) {
  const Instance* giver = &transport;
  uint32_t given = transport.shape().host_side;
  const auto require = [&](const Span& at, std::string_view taker, uint32_t taken) {
    if ((given & taken) != 0) return;
    const char* hint = (given & payload::string) != 0 ? "put jsonCodec between them"
                                                      : "they may be in the wrong order: a chain is written host first";
    throw Mistakes(at,
                   fmt::format("{} works on {}, but {} below it works on {}", taker, describe_payloads(taken),
                               giver->alias(), describe_payloads(given)),
                   hint);
  };
  for (const std::unique_ptr<Instance>& codec : pipeline.decoders) {
    const catena_shape shape = codec->shape();
    if (shape.transport_side != payload::unchanged) require(codec->at(), codec->alias(), shape.transport_side);
    if (shape.host_side == payload::unchanged) continue;
    given = shape.host_side;
    giver = codec.get();
  }
  if (pipeline.host.sort == HostOptions::event_map)
    require(pipeline.host_element.alias.at, pipeline.host_element.alias.text, payload::map);
}

void check_connections(const std::vector<Unit>& units, const Apps& apps, const Demand& demand, Report& report) {
  std::set<std::string> published;
  for (const Apps::Entry& entry : apps.entries) {
    for (const query::Stream& stream : entry.app.plan().streams) {
      if (!stream.sinks.empty()) published.insert(entry.address_of(stream));
    }
  }
  for (const auto& [channel, at] : demand.published) published.insert(channel);
  for (const Unit& unit : units) {
    for (const Unit::Member& member : unit.members)
      published.insert(member.pipeline->host.source_channels.begin(), member.pipeline->host.source_channels.end());
  }
  Channels<const Chain*> channels;
  const EventMapper mapper(apps);
  std::vector<const Pipeline*> inputs;
  for (const Unit& unit : units) {
    for (const Unit::Member& member : unit.members) {
      if (receives(member)) check_input(member, apps, mapper, report), inputs.push_back(member.pipeline.get());
      const Node& written = member.pipeline->host_element.options["subscribeChannels"];
      const state::ChainProfile profile = member.chain->profile(*member.pipeline);
      channels.add(profile, member.chain.get());
      for (const std::string& channel : profile.channels) {
        if (published.contains(channel) || demand.may_send_anywhere_in(channel) ||
            (channel == profile.id && profile.channels.size() > 1))
          continue;
        report.warn(written.at.source ? written.at : member.chain->at,
                    fmt::format("no stream publishes to the channel '{}', so '{}' gets nothing from it", channel,
                                member.chain->id),
                    suggest(channel, published, std::identity()));
      }
    }
  }
  std::vector<const Chain*> takers;
  const auto has_taker = [&](const std::string& channel) {
    return channels.find(channel, true, takers), !takers.empty() || query::is_template(channel);
  };
  Reach fed, timed;
  for (const Pipeline* input : inputs) {
    fed.add(*input);
    if (!input->host.timestamp_field.empty()) timed.add(*input);
    const Node& outlet = input->host_element.options["defaultChannel"];
    if (input->host.sort == HostOptions::passthrough && !outlet.text.empty() && !has_taker(outlet.text))
      report.error(outlet.at, fmt::format("no chain takes the channel '{}'", outlet.text));
  }
  for (const Apps::Entry& entry : apps.entries) {
    check_playback(entry, timed, report);
    check_loose_ends(entry, fed, has_taker, report);
  }
}

}  // namespace catena::chains
