#include "chains/cluster/router.hpp"

#include "chains/cluster/definition.hpp"
#include "chains/correlator/event_block.hpp"
#include "core/engine/meters.hpp"
#include "core/query/channel_template.hpp"
#include "core/split/splitter.hpp"

namespace catena::cluster {
namespace {

using parallel::Lane;
using parallel::Route;

bool has_subscribers(const query::Stream& stream, const chains::Channels<int>& channels) {
  std::vector<int> takers;
  return !stream.sinks.empty() || std::ranges::any_of(stream.publishes, [&](const std::string& channel) {
    channels.find(channel, true, takers);
    return query::is_template(channel) || !takers.empty();
  });
}

}  // namespace

Router::Router(const Setup& setup, Send send) : setup_(setup), send_(std::move(send)), parcels_(setup.shards()) {
  chains::Channels<int> channels;
  for (const state::ChainProfile& profile : setup.profiles) channels.add(profile, 0);
  for (const chains::Apps::Entry& entry : setup.apps.entries) {
    App& app = apps_.emplace_back();
    for (Lane& lane : sharding_of(entry.app.plan()).lanes) {
      const query::Stream& planned = entry.app.plan().streams[lane.stream];
      Stream& stream = app.streams[planned.name];
      stream.plan = &planned;
      stream.schema = stored(planned.schema);
      const bool is_heard = lane.is_original && has_subscribers(planned, channels);
      if (is_heard) lane.filters.clear();
      if (is_heard || lane.is_home || !lane.queries.empty()) stream.lanes.push_back(std::move(lane));
    }
  }
}

void Router::route(std::string_view runs, uint64_t affinity) {
  const size_t any_shard = affinity % parcels_.size();
  for (Decoder in(runs); !in.done(); context_.arena.clear()) {
    const uint64_t target = in.count();
    if (target == 0) return add(any_shard, {.sort = Run::messages, .content = runs});  // as all of a bridge's are
    Run run{Run::events, setup_.apps.entries[target - 1].source.name};
    run.hops = static_cast<uint16_t>(in.count());
    in(run.stream);
    route_events(target - 1, run, chains::read_events(in, context_.arena), any_shard);
  }
}

void Router::route_events(size_t number, Run run, Events events, size_t any_shard) {
  App& app = apps_[number];
  const Stream& stream = app.streams.find(run.stream)->second;
  const query::Stream& planned = *stream.plan;
  if (const auto& meters = setup_.apps.entries[number].app.meters(); meters && !engine::counts_itself(planned))
    engine::measure(meters->of(planned), events, planned.schema);
  const bool has_times = events.columns.size() > planned.schema.size();
  const engine::Batch batch{has_times ? with_clock(app, events) : events};
  run.schema = stream.schema;
  for (const Lane& lane : stream.lanes) {
    run.lane = lane.name;
    if (lane.is_home) {
      add_events(parallel::home_shard, run, batch);
    } else if (lane.route.way == Route::broadcast) {
      for (size_t shard = 0; shard < parcels_.size(); ++shard) add_events(shard, run, batch);
    } else {
      const auto shares = share_rows(context_, batch, lane.route, lane.filters, lane.route.key ? parcels_.size() : 1);
      for (size_t i = 0; i < shares.size(); ++i) {
        if (shares[i].empty()) continue;
        add_events(lane.route.key ? i : any_shard, run,
                   shares[i].size() == batch.size ? batch : batch.select(shares[i], context_.arena));
      }
    }
  }
}

// An event that is late must find the clock where the events for other shards have put it.
Events Router::with_clock(App& app, Events events) {
  const Time* const times = events.columns.back().as<Time>();
  const Time* const clock = engine::tabulate(
      events.size, context_.arena, [&](size_t row) { return app.reached = std::max(app.reached, times[row]); });
  if (std::equal(times, times + events.size, clock)) return events;
  const auto columns = context_.arena.allocate<Column>(events.columns.size() + 1);
  *std::ranges::copy(events.columns, columns.begin()).out = clock;
  return {events.size, columns};
}

void Router::add_events(size_t shard, Run run, const Events& events) {
  content_.clear();
  Encoder out(content_);
  chains::write_events(events, 0, events.size, out);
  run.content = content_.view();
  add(shard, run);
}

void Router::add(size_t shard, const Run& run) {
  Buffer& parcel = parcels_[shard];
  const size_t before = parcel.size();
  Encoder{parcel}(run);
  if (parcel.size() <= piece_size || before == 0) return;
  send_(static_cast<int32_t>(shard), parcel.view().substr(0, before));
  parcel.drop_front(before);
}

void Router::flush() {
  for (size_t i = 0; i < apps_.size(); ++i) {
    content_.clear();
    Encoder{content_}(apps_[i].reached);
    const Run run{.sort = Run::time, .target = setup_.apps.entries[i].source.name, .content = content_.view()};
    for (size_t shard = 0; shard < parcels_.size() && apps_[i].reached != INT64_MIN; ++shard) add(shard, run);
    apps_[i].reached = INT64_MIN;
  }
  for (size_t shard = 0; shard < parcels_.size(); ++shard) {
    send_(static_cast<int32_t>(shard), parcels_[shard].view());
    parcels_[shard].clear();
  }
}

}  // namespace catena::cluster
