#include "chains/correlator/host_options.hpp"

#include <catena/plugin.hpp>

namespace catena::chains {
namespace {

template <class... Options>
constexpr auto host_spec(const char* name, const char* summary, Options... own) {
  using Self = HostOptions;
  return spec(name, summary, own...,
              option("defaultChannel", &Self::default_channel, "The channel for incoming messages that name none."),
              option("subscribeChannels", &Self::channels,
                     "The channels whose messages go out through the chain. By default, its id."),
              option("timestampField", &Self::timestamp_field,
                     "For apps with @app:playback: the path of a message's time, in milliseconds since 1970."),
              option("allowFutureTimes", &Self::allows_future,
                     "Takes a time at timestampField that is more than a day ahead of this machine's clock."),
              option("suppressLoopback", &Self::unused_loopback,
                     "Has no effect: what is published never loops back inside Catena."),
              option("description", &Self::unused_description, "A label. Has no effect."),
              option("remoteAddress", &Self::unused_address, "A label. Has no effect."));
}

struct EventMap : HostOptions {
  static constexpr auto spec() {
    return host_spec(
        "apama.eventMap", "Turns maps into events of a stream, and a stream's events into maps.",
        option("defaultEventType", &HostOptions::default_type, "The stream for messages with no sag.type."),
        option("allowMissing", &HostOptions::allows_missing, "An absent or null field is null, and not an error."),
        option("extraFields", &HostOptions::unused_extra_fields, "Has no effect: unknown fields are ignored."));
  }
};

struct EventString : HostOptions {
  static constexpr auto spec() {
    return host_spec("apama.eventString", R"(Reads and writes events as text, like Trades("IBM",75.5).)");
  }
};

struct Passthrough : HostOptions {
  static constexpr auto spec() {
    return host_spec("catena.passthrough", "Hands whole messages to the chains that take their channel, with no app.");
  }
};

}  // namespace

void HostOptions::assign(Value checked) {
  std::apply([&](auto... each) { (each.assign(*this, checked), ...); }, EventMap::spec().options);
}

std::span<const catena_plugin> host_plugins() {
  static const catena_plugin plugins[] = {detail::describe_plugin<EventMap>(CATENA_CODEC_ROLE),
                                          detail::describe_plugin<EventString>(CATENA_CODEC_ROLE),
                                          detail::describe_plugin<Passthrough>(CATENA_CODEC_ROLE)};
  return plugins;
}

}  // namespace catena::chains
