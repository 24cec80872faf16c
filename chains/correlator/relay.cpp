#include "chains/correlator/relay.hpp"

#include "chains/runtime/host_batch.hpp"

namespace catena::chains {

Relay::Relay(Apps& apps, EventMapper& mapper, DeadLetters& dead_letters, const uint64_t& hops)
    : mapper_(mapper), dead_letters_(dead_letters), hops_(hops), needs_steps_(apps.entries.size()) {
  Report reported_at_loading;
  links_ = make_links(apps, reported_at_loading);
  std::vector<size_t> links_from(apps.entries.size());
  for (const Link& link : links_) ++links_from[link.sender];
  for (const Link& link : links_) {
    needs_steps_[link.sender] = links_from[link.sender] > 1 || links_from[link.receiver] > 0;
    apps.entries[link.sender].app.on_stream(link.from->name,
                                            [this, &link](const Events& events) { carry(link, events); });
  }
}

void Relay::carry(const Link& link, const Events& events) {
  Batch batch = HostBatch::make();
  Arena& arena = batch.arena();
  is_endless_ |= depth_ > 0 && hops_ >= most_hops;
  const Value metadata = arena.map({{"sag.hops", (is_endless_ ? most_hops : hops_) + 1}});
  batch.reserve(events.size);
  for (size_t row = 0; row < events.size; ++row) {
    batch.add({events.to_map(row, link.from->schema, arena),
               link.host.timestamp_field.empty() ? metadata : arena.with(metadata, Link::time_key, events.times[row])});
  }
  const auto run = [&](const Instance& codec, bool towards_host) {
    if ((towards_host ? codec.api.decode : codec.api.encode)(codec.self, batch.raw()) != CATENA_OK)
      throw Error("{} of '{}': {}", codec.alias(), link.name, Instance::take_explanation());
    HostBatch::of(batch).report_rejections(link.name, codec.alias(), towards_host, dead_letters_);
  };
  run(*link.writer, false);
  run(*link.reader, true);
  Encoder out(waiting_);
  mapper_.convert(batch, link.host, out);
  HostBatch::of(batch).report_rejections(link.name, host_plugins()[link.host.sort].name, true, dead_letters_);
}

}  // namespace catena::chains
