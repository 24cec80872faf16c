#include "core/query/annotations.hpp"

#include "core/query/channel_template.hpp"
#include "core/query/parser.hpp"

namespace catena::query {
namespace {

using syntax::Annotation;

struct Rule {
  std::string_view name;
  std::function<void(const Annotation&)> apply;
};

void ignore(const Annotation& /*annotation*/) {}

void follow(const std::vector<Rule>& rules, const syntax::Annotations& annotations, Report& report) {
  for (const Annotation& annotation : annotations) {
    const auto& [name, at] = annotation.name;
    const auto rule = std::ranges::find_if(
        rules, [&](const Rule& each) { return equal_ignoring_case(each.name, annotation.name.text); });
    if (rule == rules.end()) {
      report.warn(at, fmt::format("@{} means nothing here, and is ignored", name), suggest(name, rules, &Rule::name));
    } else {
      report.attempt([&] { rule->apply(annotation); });
    }
  }
}

const std::string& only_value(const Annotation& annotation) {
  if (annotation.elements.size() == 1) return annotation.elements[0].value.text;
  throw Mistakes(annotation.name.at, fmt::format("@{} takes one value", annotation.name.text));
}

void add_channels(const Annotation& annotation, std::vector<std::string>& channels) {
  if (annotation.elements.empty())
    throw Mistakes(annotation.name.at, fmt::format("@{} needs a channel", annotation.name.text));
  for (const auto& [key, channel] : annotation.elements) {
    if (std::ranges::count(channels, channel.text) == 0) channels.push_back(channel.text);
  }
}

void check_templates(const Annotation& annotation, const Schema& schema) {
  for (const auto& element : annotation.elements) {
    const syntax::Name& channel = element.value;
    for_each_part(channel.text, [&](std::string_view part, bool is_attribute) {
      if (!is_attribute && part.find("{{") != std::string_view::npos)
        throw Mistakes(channel.at, "'{{' has no closing '}}'");
      if (is_attribute && !find_attribute(schema, part))
        throw Mistakes(channel.at, fmt::format("the stream has no attribute '{}'", part),
                       suggest(part, schema, &Attribute::name));
    });
  }
}

const syntax::Name* find_option(const Annotation& annotation, std::string_view key) {
  const auto found =
      std::ranges::find_if(annotation.elements, [&](const auto& each) { return equal_ignoring_case(each.key, key); });
  return found == annotation.elements.end() ? nullptr : &found->value;
}

// A misspelt option would leave its default at work, which for a purge means dropping data.
void warn_of_other_options(const Annotation& annotation, const std::vector<std::string_view>& options, Report& report) {
  for (const auto& [key, value] : annotation.elements) {
    if (std::ranges::count(options, lower_case(key)) == 0)
      report.warn(value.at, fmt::format("@{} has no option '{}', so this is ignored", annotation.name.text, key),
                  suggest(key, options, std::identity()));
  }
}

bool is_enabled(const Annotation& annotation) {
  const syntax::Name* enable = find_option(annotation, "enable");
  const std::optional<bool> value = enable ? parse_boolean(enable->text) : true;
  if (!value) throw Mistakes(enable->at, "this must be 'true' or 'false'");
  return *value;
}

Time duration_of(const syntax::Name& text) {
  const Time duration = parse_quoted(text, parse_duration);
  if (duration == 0) throw Mistakes(text.at, "this must be longer than zero");
  return duration;
}

bool wants_fault_stream(const Annotation& annotation) {
  constexpr std::string_view actions[] = {"stream", "log", "store"};
  const syntax::Name* action = find_option(annotation, "action");
  if (!action) throw Mistakes(annotation.name.at, "@OnError needs an action", "write @OnError(action = 'stream')");
  if (std::ranges::count(actions, lower_case(action->text)) == 0)
    throw Mistakes(action->at, "there is no such action", suggest(action->text, actions, std::identity()));
  return equal_ignoring_case(action->text, "stream");
}

void add_columns(const Annotation& annotation, const Store& table, std::vector<size_t>& columns) {
  if (annotation.elements.empty())
    throw Mistakes(annotation.name.at, fmt::format("@{} needs an attribute", annotation.name.text));
  for (const auto& [key, names] : annotation.elements) {
    for (const std::string_view name : catena::split(names.text, ',')) {
      const auto column = find_attribute(table.schema, trim(name));
      if (!column) {
        throw Mistakes(names.at, fmt::format("'{}' has no attribute '{}'", table.name, trim(name)),
                       suggest(trim(name), table.schema, &Attribute::name));
      }
      if (std::ranges::count(columns, *column) == 0) columns.push_back(*column);
    }
  }
  std::ranges::sort(columns);
}

External::Cache cache_of(const Annotation& annotation) {
  constexpr std::string_view options[] = {"size", "cache.policy", "retention.period", "purge.interval"},
                             policies[] = {"fifo", "lru", "lfu"};
  for (const auto& [key, value] : annotation.elements) {
    if (std::ranges::count(options, lower_case(key)) == 0)
      throw Mistakes(value.at, fmt::format("@cache has no option '{}'", key), suggest(key, options, std::identity()));
  }
  External::Cache cache;
  if (const syntax::Name* size = find_option(annotation, "size")) cache.rows = parse_quoted(*size, parse_count);
  if (const syntax::Name* period = find_option(annotation, "retention.period")) cache.retention = duration_of(*period);
  if (const syntax::Name* policy = find_option(annotation, "cache.policy")) {
    if (std::ranges::count(policies, lower_case(policy->text)) == 0)
      throw Mistakes(policy->at, "the policies are LRU, FIFO and LFU");
    cache.is_first_in_first_out = equal_ignoring_case(policy->text, "fifo");
  }
  return cache;
}

External external_of(const Annotation& annotation, const std::string& name, Report& report) {
  constexpr std::string_view levels[] = {"all", "conditions", "none"};
  External external{annotation.name.at, {}, name};
  for (const Annotation::Element& option : annotation.elements) {
    const std::string key = lower_case(option.key);
    if (key == "type") {
      external.type = option.value;
    } else if (key == "table.name" || key == "collection.name") {
      external.table = option.value.text;
    } else if (key == "push.down") {
      const auto* level = std::ranges::find(levels, lower_case(option.value.text));
      if (level == std::end(levels)) throw Mistakes(option.value.at, "push.down is 'all', 'conditions' or 'none'");
      external.sends = static_cast<External::Sends>(level - levels);
    } else if (key == "ref" || key == "datasource" || key == "jndi.resource") {
      throw Mistakes(option.value.at, fmt::format("'{}' names a setting of Siddhi's server", key),
                     "write the options here; ${name} takes one from a properties file");
    } else {
      external.options.push_back(option);
    }
  }
  if (external.type.text.empty())
    throw Mistakes(external.at, "@store needs a type", "write type = 'rdbms' or type = 'mongodb'");
  follow({{"cache", [&](const Annotation& each) { external.cache = cache_of(each); }}}, annotation.nested, report);
  return external;
}

void set_retention(const Annotation& annotation, Rollup& rollup) {
  for (const auto& [key, period] : annotation.elements) {
    const auto unit = Rollup::unit_named(key);
    if (!unit || std::ranges::count(rollup.units, *unit) == 0)
      throw Mistakes(period.at, fmt::format("the aggregation has no unit '{}'", key));
    rollup.retention[*unit] = equal_ignoring_case(period.text, "all") ? never : duration_of(period);
  }
}

Playback playback_of(const Annotation& annotation, Report& report) {
  warn_of_other_options(annotation, {"idle.time", "increment"}, report);
  const syntax::Name *idle = find_option(annotation, "idle.time"), *increment = find_option(annotation, "increment");
  if (!idle && !increment) return {};
  if (!idle || !increment) throw Mistakes(annotation.name.at, "idle.time and increment go together");
  return {parse_quoted(*idle, parse_duration), parse_quoted(*increment, parse_duration)};
}

}  // namespace

void annotate(Plan& plan, const syntax::Annotations& annotations, Report& report) {
  follow({{"app:name", [&](const Annotation& each) { plan.name = only_value(each); }},
          {"app:description", ignore},
          {"app:statistics", ignore},
          {"app:playback", [&](const Annotation& each) { plan.playback = playback_of(each, report); }}},
         annotations, report);
}

bool annotate(Stream& stream, const syntax::Annotations& annotations, Report& report) {
  bool has_faults = false;
  stream.type_name = stream.name;
  follow({{"type", [&](const Annotation& each) { stream.type_name = only_value(each); }},
          {"subscribe", [&](const Annotation& each) { add_channels(each, stream.subscribes); }},
          {"publish",
           [&](const Annotation& each) { add_channels(each, stream.publishes), check_templates(each, stream.schema); }},
          {"async", ignore},
          {"source", [&](const Annotation& each) { stream.sources.push_back(each); }},
          {"sink", [&](const Annotation& each) { stream.sinks.push_back(each); }},
          {"OnError", [&](const Annotation& each) { has_faults = wants_fault_stream(each); }}},
         annotations, report);
  if (stream.publishes.empty()) stream.publishes.push_back(stream.name);
  return has_faults;
}

void annotate(Store& table, const syntax::Annotations& annotations, Report& report) {
  const auto take_key = [&](const Annotation& key) {
    if (!table.primary_key.empty())
      throw Mistakes(key.name.at, "a table has one primary key", "for several columns, write @PrimaryKey('a', 'b')");
    add_columns(key, table, table.primary_key);
    add_columns(key, table, table.indexed);
  };
  follow({{"PrimaryKey", take_key},
          {"Index", [&](const Annotation& each) { add_columns(each, table, table.indexed); }},
          {"store", [&](const Annotation& each) { table.external = external_of(each, table.name, report); }}},
         annotations, report);
}

void annotate(Rollup& rollup, Store& table, const syntax::Annotations& annotations, Report& report) {
  const auto take_purge = [&](const Annotation& purge) {
    warn_of_other_options(purge, {"enable", "interval"}, report);
    if (const syntax::Name* interval = find_option(purge, "interval")) rollup.purge_interval = duration_of(*interval);
    follow({{"retentionPeriod", [&](const Annotation& each) { set_retention(each, rollup); }}}, purge.nested, report);
    if (!is_enabled(purge)) rollup.purge_interval = never;
  };
  follow({{"purge", take_purge},
          {"info", ignore},
          {"PartitionById", ignore},
          {"store", [&](const Annotation& each) { table.external = external_of(each, table.name, report); }}},
         annotations, report);
}

void annotate(Query& query, const syntax::Annotations& annotations, Report& report) {
  const auto take_name = [&](const Annotation& info) {
    for (const auto& [key, value] : info.elements) {
      if (key.empty() || equal_ignoring_case(key, "name")) query.name = value.text;
    }
  };
  follow({{"info", take_name}, {"name", take_name}, {"synchronized", ignore}, {"dist", ignore}}, annotations, report);
}

void annotate(Partition& partition, const syntax::Annotations& annotations, Report& report) {
  const auto take_purge = [&](const Annotation& purge) {
    warn_of_other_options(purge, {"enable", "interval", "idle.period"}, report);
    if (!is_enabled(purge)) return;
    const syntax::Name* idle = find_option(purge, "idle.period");
    if (!idle) throw Mistakes(purge.name.at, "@purge needs an idle.period", "write @purge(idle.period = '1 hour')");
    partition.idle_period = duration_of(*idle);
  };
  follow({{"info", ignore}, {"name", ignore}, {"dist", ignore}, {"purge", take_purge}}, annotations, report);
}

}  // namespace catena::query
