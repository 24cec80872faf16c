#include "core/query/compile.hpp"

#include <deque>
#include <map>
#include <set>

#include "core/query/annotations.hpp"
#include "core/query/bind_query.hpp"
#include "core/query/parser.hpp"

namespace catena::query {
namespace {

constexpr size_t most_queries = 5000;

void refuse_what_does_not_run(const syntax::Query& query) {
  if (const auto* join = std::get_if<syntax::JoinInput>(&query.input)) refuse_unsupported(join->at, "a join");
  if (const auto* pattern = std::get_if<syntax::PatternInput>(&query.input)) {
    refuse_unsupported(pattern->at, pattern->is_sequence ? "a sequence" : "a pattern");
  }
  if (std::holds_alternative<syntax::AnonymousInput>(query.input)) refuse_unsupported(query.at, "a nested query");
  if (query.rate) refuse_unsupported(query.rate->at, "an output rate limit");
  if (query.action.verb != syntax::Action::insert && query.action.verb != syntax::Action::give_back) {
    refuse_unsupported(query.action.at, "changing a table");
  }
  for (const syntax::Name* name : {&std::get<syntax::StreamInput>(query.input).stream, &query.action.target}) {
    if (name->text.starts_with('!')) refuse_unsupported(name->at, "a fault stream");
  }
}

class Binder {
 public:
  Binder(const Catalog& catalog, Report& report) : catalog_(catalog), report_(report) {}

  Plan bind(const syntax::App& app) {
    annotate(plan_, app.annotations, report_);
    for (const syntax::Definition& definition : app.definitions) {
      if (!report_.attempt([&] { define(definition); })) broken_.insert({std::nullopt, definition.name.text});
    }
    std::vector<const syntax::Partition*> partitions;
    for (const auto& block : app.blocks) {
      if (const auto* partition = std::get_if<syntax::Partition>(&block)) {
        for (const syntax::Query& query : partition->queries) enlist(query, partitions.size());
        partitions.push_back(partition);
      } else {
        enlist(std::get<syntax::Query>(block), std::nullopt);
      }
    }
    bind_queries();
    for (const syntax::Partition* partition : partitions) report_.attempt([&] { bind_partition(*partition); });
    return std::move(plan_);
  }

 private:
  using StreamId = std::pair<std::optional<size_t>, std::string>;

  static StreamId id_of(const syntax::Name& name, std::optional<size_t> partition) {
    return {name.text.starts_with('#') ? partition : std::nullopt, name.text};
  }
  StreamId input_of(size_t query) const {
    return id_of(std::get<syntax::StreamInput>(written_[query]->input).stream, plan_.queries[query].partition);
  }
  StreamId output_of(size_t query) const {
    return id_of(written_[query]->action.target, plan_.queries[query].partition);
  }

  void define(const syntax::Definition& definition) {
    if (definition.sort != syntax::Definition::stream) {
      refuse_unsupported(definition.name.at, fmt::format("'define {}'", syntax::sort_names[definition.sort]));
    }
    Schema schema;
    for (const auto& [name, type] : definition.columns) add_attribute(schema, name, type);
    stream_for(definition.name, std::nullopt, schema, definition.annotations);
  }

  // Finds or makes the stream, which must have this schema.
  size_t stream_for(const syntax::Name& name, std::optional<size_t> partition, const Schema& schema,
                    const syntax::Annotations& annotations = {}) {
    const StreamId id = id_of(name, partition);
    const auto [found, is_new] = streams_.emplace(id, plan_.streams.size());
    if (is_new) plan_.streams.push_back({name.text, name.at, schema, id.first});
    Stream& stream = plan_.streams[found->second];
    if (stream.schema != schema) {
      throw Mistakes(
          name.at,
          fmt::format("'{}' is {}, but this makes it {}", name.text, describe(stream.schema), describe(schema)),
          "it was first given at " + stream.at.place());
    }
    if (is_new || !annotations.empty()) annotate(stream, annotations, report_);
    return found->second;
  }

  void enlist(const syntax::Query& written, std::optional<size_t> partition) {
    if (written_.size() == most_queries)
      throw Mistakes(written.at, fmt::format("an app is limited to {} queries", most_queries));
    if (!report_.attempt([&] { refuse_what_does_not_run(written); })) {
      broken_.insert(id_of(written.action.target, partition));
      return;
    }
    Query& query = plan_.queries.emplace_back();
    query.at = written.at;
    query.partition = partition;
    annotate(query, written.annotations, report_);
    if (!query.name.empty() && !query_names_.insert(query.name).second) {
      report_.error(written.at, fmt::format("there is already a query named '{}'", query.name));
    }
    written_.push_back(&written);
  }

  // A query may read a stream that a later one makes, so each waits until its input exists.
  void bind_queries() {
    std::map<StreamId, std::vector<size_t>> waiting;
    for (size_t i = 0; i < written_.size(); ++i) {
      for (std::deque<size_t> ready{i}; !ready.empty(); ready.pop_front()) {
        const size_t query = ready.front();
        if (!streams_.contains(input_of(query))) {
          waiting[input_of(query)].push_back(query);
        } else if (!report_.attempt([&] { bind_one(query); })) {
          broken_.insert(output_of(query));
        } else if (const auto released = waiting.extract(output_of(query))) {
          ready.insert(ready.end(), released.mapped().begin(), released.mapped().end());
        }
      }
    }
    std::set<size_t> stranded;
    for (const auto& [stream, queries] : waiting) stranded.insert(queries.begin(), queries.end());
    for (const size_t query : stranded) {
      report_missing(std::get<syntax::StreamInput>(written_[query]->input).stream, plan_.queries[query].partition);
      broken_.insert(output_of(query));
    }
  }

  void report_missing(const syntax::Name& name, std::optional<size_t> partition) {
    if (broken_.contains(id_of(name, partition)) && report_.has_errors()) return;
    const bool is_inner = name.text.starts_with('#');
    report_.error(name.at, fmt::format("there is no stream '{}'", name.text),
                  is_inner ? "an inner stream exists only in the partition that inserts into it"
                           : suggest(name.text, plan_.streams, &Stream::name));
  }

  void bind_one(size_t index) {
    const syntax::Query& written = *written_[index];
    Query& query = plan_.queries[index];
    query.input = streams_.at(input_of(index));
    plan_.streams[query.input].is_queried = true;
    bind_query(written, plan_.streams[query.input], catalog_, query);
    if (written.action.verb == syntax::Action::give_back) return;
    const syntax::Name& target = written.action.target;
    if (target.text.starts_with('#') && !query.partition)
      throw Mistakes(target.at, "an inner stream needs a partition around it");
    query.output = stream_for(target, query.partition, query.selection.schema);
    plan_.streams[*query.output].is_inserted_into = true;
  }

  void bind_partition(const syntax::Partition& written) {
    Partition& partition = plan_.partitions.emplace_back();
    annotate(partition, written.annotations, report_);
    for (const syntax::Partition::Key& key : written.keys) {
      const auto stream = streams_.find(id_of(key.stream, std::nullopt));
      if (stream == streams_.end()) return report_missing(key.stream, std::nullopt);
      if (partition.key_of(stream->second))
        throw Mistakes(key.stream.at, fmt::format("'{}' already has a key here", key.stream.text));
      const Scope scope{catalog_, plan_.streams[stream->second].schema, {key.stream.text}};
      Partition::Key& bound = partition.keys.emplace_back();
      bound.stream = stream->second;
      if (key.value) bound.value = scope.bind(*key.value);
      for (const auto& [condition, label] : key.ranges)
        bound.ranges.push_back({scope.bind_condition(condition), label.text});
    }
  }

  const Catalog& catalog_;
  Report& report_;
  Plan plan_;
  std::vector<const syntax::Query*> written_;  // beside plan_.queries
  std::map<StreamId, size_t> streams_;
  std::set<StreamId> broken_;  // their mistake has been reported, so their readers say nothing more
  std::set<std::string> query_names_;
};

}  // namespace

Plan compile(const SourcePtr& source, const Lookup& properties, const Catalog& catalog, Report& report) {
  Plan plan;
  report.attempt([&] {
    Report syntax_errors;
    const syntax::App app = parse_app(source, properties, syntax_errors);
    syntax_errors.throw_errors();
    plan = Binder(catalog, report).bind(app);
  });
  return plan;
}

}  // namespace catena::query
