// The statements of an app: annotations, definitions and partitions.
#include "core/query/parser.hpp"

namespace catena::query {
namespace {

using syntax::Annotation;
using syntax::Definition;
using syntax::Partition;

Annotation::Element parse_annotation_element(Cursor& in) {
  std::string key;
  if (in.peek().sort == Token::string && in.at("=", 1)) {
    key = in.take().text;
  } else if (in.at_name()) {
    key = in.take().text;
    while (in.at(".") || in.at("-") || in.at(":")) key += in.take().text, key += in.name("the rest of the key").text;
  }
  if (!key.empty()) in.expect("=");
  return {key, in.string("a value in quotes")};
}

Annotation parse_annotation(Cursor& in) {
  const Cursor::Nested nested(in);
  const Span start = in.take().at;
  Annotation annotation;
  annotation.name = in.name("the name of an annotation");
  if (in.accept(":")) annotation.name.text += ":" + in.name("the name of an annotation").text;
  annotation.name.at = in.since(start);
  if (!in.accept("(")) return annotation;
  do {
    if (in.at("@")) {
      annotation.nested.push_back(parse_annotation(in));
    } else {
      annotation.elements.push_back(parse_annotation_element(in));
    }
  } while (in.accept(","));
  in.expect(")");
  return annotation;
}

Type parse_type(Cursor& in) {
  if (const auto type = in.accept_one_of(type_names)) return static_cast<Type>(*type);
  in.fail("a type", suggest(in.peek().text, type_names, std::identity()));
}

std::vector<Definition::Column> parse_columns(Cursor& in) {
  in.expect("(");
  auto columns = in.list([&] { return Definition::Column{in.name("the name of an attribute"), parse_type(in)}; });
  in.expect(")");
  return columns;
}

void parse_script_function(Cursor& in) {
  in.expect("[");
  in.name("the name of a language");
  in.expect("]");
  in.expect("return");
  parse_type(in);
  if (in.peek().sort != Token::script) in.fail("a body in braces");
  in.take();
}

void parse_aggregation(Cursor& in, Definition& definition) {
  in.expect("from");
  definition.aggregated = parse_stream_input(in);
  definition.selection = parse_selection(in);
  in.expect("aggregate");
  if (in.accept("by")) definition.aggregate_by = parse_attribute(in);
  in.expect("every");
  const auto parse_unit = [&] { return in.name("a unit of time"); };
  definition.durations = in.list(parse_unit);
  definition.durations_are_range = definition.durations.size() == 1 && in.accept("...");
  if (definition.durations_are_range) definition.durations.push_back(parse_unit());
}

Definition parse_definition(Cursor& in) {
  const auto sort = in.accept_one_of(syntax::sort_names);
  if (!sort) in.fail("what to define", suggest(in.peek().text, syntax::sort_names, std::identity()));
  Definition definition;
  definition.sort = static_cast<Definition::Sort>(*sort);
  definition.name = in.name("a name");
  switch (definition.sort) {
    case Definition::stream:
    case Definition::table:
      definition.columns = parse_columns(in);
      break;
    case Definition::window:
      definition.columns = parse_columns(in);
      definition.window_call = parse_call(in);
      if (in.accept("output")) definition.window_output = parse_event_kinds(in).value_or(definition.window_output);
      break;
    case Definition::trigger:
      in.expect("at");
      if (in.accept("every")) definition.trigger_period = parse_duration(in);
      if (!definition.trigger_period) definition.trigger_schedule = in.string("'every', 'start' or a cron expression");
      break;
    case Definition::function:
      parse_script_function(in);
      break;
    case Definition::aggregation:
      parse_aggregation(in, definition);
  }
  return definition;
}

Partition::Key parse_partition_key(Cursor& in) {
  Partition::Key key;
  syntax::Expression first = parse_expression(in);
  if (in.accept("as")) {
    key.ranges.push_back({std::move(first), in.string("a label in quotes")});
    while (in.accept("or")) {
      syntax::Expression condition = parse_expression(in);
      in.expect("as");
      key.ranges.push_back({std::move(condition), in.string("a label in quotes")});
    }
  } else {
    key.value = std::move(first);
  }
  in.expect("of");
  key.stream = in.name("the name of a stream");
  return key;
}

class AppParser {
 public:
  AppParser(Cursor in, Report& report) : in_(std::move(in)), report_(report) {}

  syntax::App parse() {
    while (!in_.done()) {
      if (!in_.accept(";") && !report_.attempt([&] { statement(); })) skip_statement();
    }
    return std::move(app_);
  }

 private:
  syntax::Annotations annotations() {
    syntax::Annotations own;
    while (in_.at("@")) (in_.at("app", 1) && in_.at(":", 2) ? app_.annotations : own).push_back(parse_annotation(in_));
    return own;
  }

  void statement() {
    syntax::Annotations notes = annotations();
    if (notes.empty() && (in_.done() || in_.at(";"))) return;
    if (in_.accept("define")) {
      app_.definitions.push_back(parse_definition(in_));
      app_.definitions.back().annotations = std::move(notes);
    } else if (in_.accept("partition")) {
      app_.blocks.emplace_back(partition(std::move(notes)));
    } else if (in_.at("from")) {
      app_.blocks.emplace_back(query(std::move(notes)));
    } else {
      in_.fail("'define', 'from' or 'partition'");
    }
    if (!in_.done()) in_.expect(";");
  }

  syntax::Query query(syntax::Annotations notes) {
    syntax::Query result = parse_query(in_);
    result.annotations = std::move(notes);
    return result;
  }

  Partition partition(syntax::Annotations notes) {
    inside_partition_ = true;
    Partition result{std::move(notes), {}, {}};
    in_.expect("with");
    in_.expect("(");
    result.keys = in_.list([&] { return parse_partition_key(in_); });
    in_.expect(")");
    in_.expect("begin");
    do {
      result.queries.push_back(query(annotations()));
    } while (in_.accept(";") && !in_.at("end") && !in_.done());
    in_.expect("end");
    inside_partition_ = false;
    return result;
  }

  void skip_statement() {
    while (inside_partition_ && !in_.done() && !(in_.at("end") && in_.at(";", 1))) in_.take();
    inside_partition_ = false;
    while (!in_.done() && !in_.accept(";")) in_.take();
  }

  Cursor in_;
  Report& report_;
  syntax::App app_;
  bool inside_partition_ = false;
};

}  // namespace

syntax::App parse_app(const SourcePtr& source, const Lookup& properties, Report& report) {
  return AppParser(Cursor(tokenize(source, properties)), report).parse();
}

}  // namespace catena::query
