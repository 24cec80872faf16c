#include "core/engine/app.hpp"

#include <numeric>

#include "core/engine/event_buffer.hpp"
#include "core/engine/persistence.hpp"
#include "core/query/compile.hpp"
#include "core/support/log.hpp"
#include "core/support/random.hpp"

namespace catena {
namespace {

// Small enough for a batch's columns to stay in cache.
constexpr size_t batch_size = 1024;

constexpr auto ascending = [] {
  std::array<uint32_t, batch_size> numbers{};
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}();

App compile(const SourcePtr& source, const Lookup& properties, const query::Catalog& catalog,
            engine::Databases* databases, Report& report) {
  const Lookup none = [](std::string_view name, const Span& at) -> std::string {
    throw Mistakes(at, fmt::format("the property '{}' is not defined", name));
  };
  query::Plan plan = query::compile(source, properties ? properties : none, catalog, report);
  report.throw_errors();
  return {std::move(plan), catalog, databases};
}

}  // namespace

struct App::Impl {
  Impl(query::Plan given, const query::Catalog& catalog, engine::Databases* databases)
      : plan(std::move(given)), catalog(catalog), graph(plan, context, databases), buffers(plan.streams.size()) {}

  size_t find_stream(std::string_view name) const {
    if (const auto found = plan.find_stream(name)) return *found;
    throw Error("there is no stream {}", quote(name));
  }

  engine::Persistence& persistence() {
    return lazy_persistence ? *lazy_persistence : lazy_persistence.emplace(plan, graph, context);
  }

  void require_idle() const {
    if (is_running) throw std::logic_error("an App was used from its own callback, or after a callback threw");
  }

  template <class Work>
  void step(Work work) {
    require_idle();
    is_running = has_run = true;
    context.top_of_stack = static_cast<const char*>(__builtin_frame_address(0));
    work();
    if (!context.faults.empty()) deliver_faults(context);
    graph.tidy();
    context.arena.clear();
    is_running = false;
  }

  void advance_to(Time time) {
    context.target = time;
    if (context.timers.next() <= time) fire_timers_until(time);
    context.now = std::max(context.now, std::min(time, never - 1));
    if (!has_started && context.now != INT64_MIN) start();
  }

  [[gnu::noinline]] void fire_timers_until(Time time) {
    while (context.timers.next() <= std::min(time, never - 1)) {
      context.now = context.timers.next();
      step([&] { context.timers.fire_next(); });
    }
  }

  [[gnu::noinline]] void start() {
    has_started = true;
    step([&] { graph.start(); });
  }

  // A batch ends before the next timer, and before any that its own events might set.
  size_t end_of_step(std::span<const Time> times, size_t begin) const {
    const size_t limit = std::min(times.size(), begin + batch_size);
    if (limit == begin + 1) return limit;
    const Time cut =
        std::min(context.timers.next(), context.timers.shortest_notice() == never
                                            ? never
                                            : engine::after(context.now, context.timers.shortest_notice()));
    if (cut == never) return limit;
    return std::find_if(times.data() + begin + 1, times.data() + limit, [&](Time time) { return time >= cut; }) -
           times.data();
  }

  [[gnu::always_inline]] void run(size_t stream, const Events& events, const Time* clock) {
    const bool goes_singly = graph.needs_single_events();
    for (size_t begin = 0, end = 0; begin < events.size; begin = end) {
      advance_to(clock[begin]);
      end = goes_singly ? begin + 1 : end_of_step({clock, events.size}, begin);
      context.first_input = begin;
      step([&] {
        engine::Batch batch{{events.size, events.columns, events.times}};
        if (end - begin < batch.size) batch = batch.slice(begin, end, context.arena);
        batch.origins = ascending.data();
        batch.clock = engine::tabulate(
            batch.size, context.arena,
            [now = context.now, times = clock + begin](size_t row) mutable { return now = std::max(now, times[row]); });
        context.now = std::min(batch.clock[batch.size - 1], never - 1);
        graph.streams[stream]->push(batch);
      });
    }
  }

  void flush() {
    require_idle();
    if (!buffered) return;
    EventBuffer& buffer = *buffers[*buffered];
    const Events events = buffer.events();
    run(*buffered, events, events.times);
    buffer.clear();
    buffered.reset();
  }

  Report report;
  const query::Plan plan;
  const query::Catalog& catalog;
  engine::Context context;
  engine::Graph graph;
  std::optional<engine::Persistence> lazy_persistence;
  std::vector<std::unique_ptr<EventBuffer>> buffers;  // by stream
  std::optional<size_t> buffered;
  log::Throttle failures;
  bool is_running = false, has_run = false, has_started = false;
};

void App::Input::send(Time time, std::span<const Value> values) const {
  app_->require_idle();
  if (app_->buffered != stream_) app_->flush();
  std::unique_ptr<EventBuffer>& buffer = app_->buffers[stream_];
  if (!buffer) buffer = std::make_unique<EventBuffer>(app_->plan.streams[stream_].schema, EventBuffer::Keeping::copies);
  buffer->add(time, values);
  app_->buffered = stream_;
  if (buffer->size() == batch_size) app_->flush();
}

void require_fit(const Events& events, const query::Stream& stream) {
  if (!std::ranges::equal(events.columns, stream.schema, {}, &Column::type, &Attribute::type))
    throw Error("the columns do not have the types of {} {}", stream.name, describe(stream.schema));
  if (events.size > 0 && !events.times) throw Error("the events have no times");
}

void App::Input::send(const Events& events, const Time* clock) const {
  require_fit(events, app_->plan.streams[stream_]);
  app_->flush();
  app_->run(stream_, events, clock);
}

App::App(std::string_view text, const Lookup& properties) : App(make_source("app", text), properties) {}

App::App(const SourcePtr& source, const Lookup& properties, const query::Catalog& catalog,
         engine::Databases* databases) {
  Report report;
  *this = compile(source, properties, catalog, databases, report);
  impl_->report = std::move(report);
}

App::App(query::Plan plan, const query::Catalog& catalog, engine::Databases* databases)
    : impl_(std::make_unique<Impl>(std::move(plan), catalog, databases)) {
  reseed();
  on_failure([&failures = impl_->failures](const Failure& failure) { failures.warn(failure.describe()); });
}

App::App(App&& other) noexcept = default;
App& App::operator=(App&& other) noexcept = default;
App::~App() = default;

const query::Plan& App::plan() const { return impl_->plan; }

std::string App::explain() const {
  std::vector<query::Notes> notes;
  for (const engine::Pipeline& query : impl_->graph.queries) notes.push_back(query.notes);
  return query::explain(plan(), notes);
}

const std::vector<Diagnostic>& App::warnings() const { return impl_->report.warnings(); }
const Schema& App::schema(std::string_view stream) const { return plan().streams[impl_->find_stream(stream)].schema; }
App::Input App::input(std::string_view stream) { return {impl_.get(), impl_->find_stream(stream)}; }

void App::on_stream(std::string_view stream, EventCallback callback) {
  impl_->graph.streams[impl_->find_stream(stream)]->callbacks.push_back(std::move(callback));
}

void App::on_insert(std::string_view stream, const EventCallback& callback) {
  const size_t target = impl_->find_stream(stream);
  if (plan().streams[target].trigger || stream.starts_with('!')) return on_stream(stream, callback);
  for (engine::Outlet* feeder : impl_->graph.extras[target].feeders) feeder->callbacks.push_back(callback);
}

void App::on_query(std::string_view query, EventCallback callback) {
  const auto found = std::ranges::find(plan().queries, query, &query::Query::name);
  if (query.empty() || found == plan().queries.end()) throw Error("there is no query named {}", quote(query));
  impl_->graph.queries[found - plan().queries.begin()].outlet->callbacks.push_back(std::move(callback));
}

App::Cause App::cause_of(uint32_t origin) const {
  const engine::Context& context = impl_->context;
  if (const auto& [own_origin, number, keys, slots] = context.broadcast; keys)
    return {context.first_input + own_origin, number, keys->key(slots[origin])};
  if (const auto timer = context.timers.ringing(origin)) return {std::nullopt, timer->first, timer->second};
  return {context.first_input + origin};
}

void App::measure_with(engine::Meters& meters) { impl_->graph.measure_with(meters); }

void App::on_failure(std::function<void(const Failure&)> callback) { impl_->context.on_failure = std::move(callback); }

void App::query(std::string_view text, const std::function<void(const Schema&, const Events&)>& callback) {
  flush();
  const query::Query query = query::compile_on_demand(make_source("query", text), plan(), impl_->catalog);
  std::string failure;
  const auto take_rows = [&](const Events& rows) {
    if (callback && failure.empty()) callback(query.selection.schema, rows);
  };
  impl_->graph.ask(query, take_rows, [&](const std::function<void()>& run) {
    auto report = std::exchange(impl_->context.on_failure, [&](const Failure& each) { failure = each.cause; });
    impl_->step(run);
    impl_->context.on_failure = std::move(report);
  });
  if (!failure.empty()) throw Error("{}", failure);
}

void App::flush() { impl_->flush(); }

void App::advance_to(Time time) {
  flush();
  impl_->advance_to(time);
}

bool App::is_broken() const { return impl_->is_running; }
Time App::now() const { return impl_->context.now; }
Time App::next_timer() const {
  return impl_->has_started || !impl_->graph.has_starters() ? impl_->context.timers.next() : now();
}

state::Snapshot App::save() { return save({}); }

state::Snapshot App::save(const Part& part) {
  flush();
  return impl_->persistence().save(part);
}

bool App::recognises(const state::Snapshot& snapshot) const {
  return state::share_a_query(snapshot, impl_->persistence().outline());
}

std::vector<state::Change> App::plan_restore(const state::Snapshot& snapshot,
                                             const std::vector<std::string>& resets) const {
  return state::plan_migration(snapshot, impl_->persistence().outline(), resets).changes;
}

void App::refuse_conflicts(const std::vector<state::Change>& changes) const {
  Report conflicts;
  for (const state::Change& change : changes) {
    if (change.verb != state::Change::conflict) continue;
    conflicts.error(
        impl_->persistence().place_of(change.position),
        fmt::format("this edit would discard the state of {} in '{}': {}", change.element, change.query, change.reason),
        fmt::format("undo it, or start it afresh with --reset '{}'", change.query));
  }
  conflicts.throw_errors();
}

std::vector<state::Change> App::restore(const state::Snapshot& snapshot, const std::vector<std::string>& resets) {
  if (impl_->has_run || impl_->buffered) throw std::logic_error("only a new App can be restored");
  const std::vector<state::SavedQuery>& outline = impl_->persistence().outline();
  state::Migration migration = state::plan_migration(snapshot, outline, resets);
  std::vector<state::Change> changes = std::move(migration.changes);
  refuse_conflicts(changes);
  impl_->step([&] { impl_->persistence().restore(snapshot, std::move(migration)); });
  return changes;
}

void App::check_stored_totals() const { impl_->graph.check_stored_totals(); }

void App::reseed() {
  impl_->context.random_seed = random_number();
  impl_->context.random_draws = random_number();
}

}  // namespace catena
