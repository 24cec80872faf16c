#include "core/split/parallel_app.hpp"

#include "core/engine/remote/databases.hpp"
#include "core/split/advisor.hpp"
#include "core/split/merge.hpp"
#include "core/split/parasplit.hpp"
#include "core/split/processor.hpp"
#include "core/split/splitter.hpp"
#include "core/support/log.hpp"

namespace catena::parallel {
namespace {

constexpr size_t largest_window = 4096, smallest_worth_handing_over = 64;

Workers& no_workers() {
  static Workers none(1);
  return none;
}

}  // namespace

// Until it is split, all of the app is at home.
struct ParallelApp::Impl {
  struct Place {
    Window window;
    Source* source;
  };

  Impl(App app, const query::Catalog& catalog, engine::Databases* databases)
      : plan(app.plan()), catalog(catalog), databases(databases), home(std::move(app)) {}

  Shape shape() const { return {std::min(workers->count(), most_useful_splitters), processors.size()}; }

  Parasplit& stream() {
    if (lazy_stream) return *lazy_stream;
    ring.resize(shape().windows());
    return lazy_stream.emplace(
        *workers, shape(),
        Stages{[this](size_t, size_t place) { unpack(place); },
               [this](size_t number, size_t place) { processors[number].run(ring[place]->window); },
               [this](size_t place) { collect(place); }});
  }

  Place& reserve() {
    reserved = stream().reserve();
    if (!ring[reserved]) ring[reserved] = std::make_unique<Place>();
    ring[reserved]->window.steps.clear();
    ring[reserved]->source = nullptr;
    return *ring[reserved];
  }

  void unpack(size_t place) {
    auto& [window, source] = *ring[place];
    if (source) source->unpack(place, window.steps);
    if (!processors.empty()) share_out(window, layout->teams);
  }

  void collect(size_t place) {
    auto& [window, source] = *ring[place];
    run_at_home(window.steps, false);
    merge_outputs(window, [&](size_t number, const Events& events) { subscriptions[number].callback(events); });
    for (Window::Share& share : window.shares) {
      std::ranges::for_each(share.failures, std::ref(on_failure));
      share.arena.clear();  // or its file would stay until this place is next used
    }
    if (source) source->finish(place);
  }

  void run_at_home(std::span<const Step> steps, bool is_awaited) {
    const auto run = [&] {
      for (const auto& [stream, events, time, then] : steps) {
        events.size > 0 ? home.input(stream).send(events) : home.advance_to(time);
        if (then) then(home);
      }
    };
    if (!advisor) return run();
    const Stopwatch watch;
    run();
    advisor->note(steps, watch.nanoseconds(), is_awaited);
  }

  void flush() {
    if (lazy_stream) lazy_stream->drain();
  }

  void subscribe(std::string_view name, void (*attach)(App&, std::string_view, const EventCallback&),
                 EventCallback callback) {
    flush();
    const size_t stream = plan.find_stream(name).value_or(SIZE_MAX);
    const auto writer = std::ranges::find(plan.queries, stream, &query::Query::output);
    const auto to_stream = [attach, name = std::string(name)](App& app, const EventCallback& own) {
      attach(app, name, own);
    };
    subscriptions.push_back({to_stream,
                             writer == plan.queries.end() ? std::nullopt : std::optional(writer - plan.queries.begin()),
                             std::move(callback)});
    connect(subscriptions.size() - 1);
  }

  void connect(size_t number) {
    const Subscription& subscription = subscriptions[number];
    for (Processor& processor : processors) processor.subscribe(subscription, number);
    if (!processors.empty() && subscription.query && !std::ranges::binary_search(layout->home, *subscription.query))
      return;
    subscription.attach(home, [this, number](const Events& events) {
      const EventCallback& callback = subscriptions[number].callback;
      advisor ? advisor->pass_on(events, callback) : callback(events);
    });
  }

  const query::Plan plan;
  const query::Catalog& catalog;
  engine::Databases* databases;
  Workers* workers = &no_workers();
  std::vector<Subscription> subscriptions;
  log::Throttle failures;
  std::function<void(const Failure&)> on_failure = [this](const Failure& failure) {
    failures.warn(failure.describe());
  };

  std::shared_ptr<engine::Meters> meters;
  App home;
  std::optional<Layout> layout;
  std::optional<Advisor> advisor;
  std::deque<Processor> processors;
  std::vector<std::unique_ptr<Place>> ring;
  size_t reserved = 0;
  std::optional<Parasplit> lazy_stream;
};

ParallelApp::ParallelApp(App app, const query::Catalog& catalog, engine::Databases* databases)
    : impl_(std::make_unique<Impl>(std::move(app), catalog, databases)) {
  impl_->home.on_failure(std::ref(impl_->on_failure));
}

ParallelApp::ParallelApp(ParallelApp&& other) noexcept = default;
ParallelApp& ParallelApp::operator=(ParallelApp&& other) noexcept = default;
ParallelApp::~ParallelApp() = default;

const query::Catalog& ParallelApp::catalog() const { return impl_->catalog; }
App& ParallelApp::whole() const { return impl_->home; }
const query::Plan& ParallelApp::plan() const { return impl_->plan; }

void ParallelApp::run_on(Workers& workers) {
  impl_->workers = &workers;
  if (workers.count() > 1 && !impl_->layout.emplace(plan(), workers.count()).teams.empty())
    impl_->advisor.emplace(*impl_->layout, workers.count());
}

bool ParallelApp::should_split(bool regardless) const {
  return impl_->advisor && (regardless || impl_->advisor->says_split());
}
bool ParallelApp::is_split() const { return !impl_->processors.empty(); }

void ParallelApp::split(size_t processors) {
  Impl& self = *impl_;
  if (is_split()) return;
  flush();
  self.advisor.reset();
  const Layout& layout = self.layout.emplace(plan(), processors == 0 ? self.workers->count() : processors);
  if (layout.teams.empty()) return;
  self.lazy_stream.reset();
  if (self.databases) self.databases->send();
  for (const Team& team : layout.teams) {
    for (size_t member = 0; member < team.processors; ++member)
      self.processors.emplace_back(self.home, self.catalog, team, self.processors.size(), member);
  }
  self.home = take_part(self.home, layout.home, {}, self.catalog, self.databases);
  self.home.on_failure(std::ref(self.on_failure));
  if (self.meters) self.home.measure_with(*self.meters);
  for (size_t i = 0; self.meters && i < self.processors.size(); ++i) self.processors[i].app.measure_with(*self.meters);
  log::at(CATENA_DEBUG, "an app's queries now run on {} processors", self.processors.size());
  for (size_t i = 0; i < self.subscriptions.size(); ++i) self.connect(i);
}

void ParallelApp::measure_with(std::shared_ptr<engine::Meters> meters) {
  impl_->meters = std::move(meters);
  impl_->home.measure_with(*impl_->meters);
}

const std::shared_ptr<engine::Meters>& ParallelApp::meters() const { return impl_->meters; }

void ParallelApp::on_stream(std::string_view stream, EventCallback callback) {
  impl_->subscribe(
      stream, [](App& app, std::string_view name, const EventCallback& own) { app.on_stream(name, own); },
      std::move(callback));
}

void ParallelApp::on_insert(std::string_view stream, EventCallback callback) {
  impl_->subscribe(
      stream, [](App& app, std::string_view name, const EventCallback& own) { app.on_insert(name, own); },
      std::move(callback));
}

void ParallelApp::on_failure(std::function<void(const Failure&)> callback) { impl_->on_failure = std::move(callback); }

void ParallelApp::post(size_t stream, const Events& events) {
  require_fit(events, plan().streams.at(stream));
  for (size_t begin = 0; begin < events.size; begin += largest_window) {
    Window& window = impl_->reserve().window;
    const size_t size = std::min(events.size - begin, largest_window);
    window.columns.clear();
    for (const Column& column : events.columns) window.columns.push_back(column.from(begin));
    window.steps.push_back({stream, {size, window.columns, events.times + begin}});
    impl_->stream().push(size < smallest_worth_handing_over || !is_split());
  }
}

size_t ParallelApp::reserve() { return impl_->reserve(), impl_->reserved; }
size_t ParallelApp::places() const { return impl_->shape().windows(); }

void ParallelApp::push(Source& source) {
  impl_->ring[impl_->reserved]->source = &source;
  impl_->stream().push();
}

void ParallelApp::flush() { impl_->flush(); }

void ParallelApp::send(size_t stream, const Events& events) {
  if (is_split()) return post(stream, events), flush();
  flush();
  const Step step{stream, events};
  events.size < smallest_worth_handing_over ? impl_->home.input(stream).send(events)
                                            : impl_->run_at_home({&step, 1}, true);
}

void ParallelApp::advance_to(Time time) {
  flush();
  if (!is_split()) return impl_->home.advance_to(time);
  const bool is_quiet = next_timer() > time;
  impl_->reserve().window.steps.push_back({.time = time});
  impl_->stream().push(is_quiet);
  flush();
}

// In the order of the whole app, by which queries that look alike are told apart.
state::Snapshot ParallelApp::save() {
  flush();
  state::Snapshot all = impl_->home.save();
  if (!is_split()) return all;
  const auto add = [&](std::vector<state::SavedQuery> saved, std::span<const size_t> numbers) {
    for (state::SavedQuery& query : saved) {
      if (query.number && !query.is_removed()) query.number = numbers[*query.number];
      all.queries.push_back(std::move(query));
    }
  };
  add(std::exchange(all.queries, {}), impl_->layout->home);
  std::vector<state::Snapshot> members;
  for (Processor& processor : impl_->processors) {
    members.push_back(processor.app.save());
    if (members.size() == processor.team.processors)
      add(unite(std::exchange(members, {})).queries, processor.team.queries);
  }
  std::ranges::stable_sort(all.queries, {},
                           [](const state::SavedQuery& query) { return query.is_removed() ? SIZE_MAX : query.number; });
  return all;
}

Time ParallelApp::now() const { return impl_->home.now(); }

Time ParallelApp::next_timer() const {
  Time soonest = impl_->home.next_timer();
  for (const Processor& processor : impl_->processors) soonest = std::min(soonest, processor.app.next_timer());
  return soonest;
}

}  // namespace catena::parallel
