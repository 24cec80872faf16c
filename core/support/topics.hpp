// What the transports of brokers share: the options that tie a chain's channels to topics.
#pragma once

#include <catena/plugin.hpp>

namespace catena {

struct TopicChain {
  // The host reads the first two, to decide which chain serves which channel.
  static constexpr auto match_option() {
    return option(
        "matchChannels", &TopicChain::patterns,
        "The channels that this definition serves; * matches anything. By default, those that no other does.");
  }
  static constexpr auto subscribe_option() {
    return option("subscribe", &TopicChain::topics, "Topics to read, beside those that streams subscribe to.");
  }
  static constexpr auto topic_option() {
    return option("topic", &TopicChain::fixed_topic, "The topic to write to, whatever the channel.");
  }

  void reshape(catena_shape& shape) const {
    if (!context.subscriptions().empty()) shape.input = CATENA_ENDLESS_INPUT;
    shape.output = context.sends() ? 1 : 0;
  }

  /// The option, or else the channel less its prefix, or else `metadata.<section>.topic`. Throws an Error if none.
  std::string_view topic_for(const Message& message, std::string_view section) const {
    if (!fixed_topic.empty()) return fixed_topic;
    const Value channel = message.metadata["sag.channel"], given = message.metadata[section]["topic"];
    if (channel.is_string() && channel.text().starts_with(context.prefix()))
      return channel.text().substr(context.prefix().size());
    if (!given.is_string())
      throw Error("it has no topic: its channel does not start with '{}', and 'topic' is not set", context.prefix());
    return given.text();
  }

  std::vector<std::string_view> patterns, topics;
  std::string_view fixed_topic;
  Context context;
};

}  // namespace catena
