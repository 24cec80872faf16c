// `catena schema`: JSON Schema (draft 7, which editors know best), from the plug-ins' own declarations.
#include <fmt/format.h>

#include "chains/cli/commands.hpp"
#include "chains/correlator/host_options.hpp"
#include "chains/plugins/options.hpp"
#include "chains/plugins/registry.hpp"
#include "core/support/arena.hpp"
#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace catena::chains {
namespace {

// All that does not depend on the plug-ins. To Catena every scalar is text, and an empty one is as if it were absent.
constexpr std::string_view frame = R"json({
"$schema": "http://json-schema.org/draft-07/schema#",
"title": "Catena's configuration",
"type": ["object", "null"],
"additionalProperties": false,
"properties": {
  "connectivityPlugins": {"$ref": "#/definitions/plugins"},
  "plugins": {"$ref": "#/definitions/plugins"},
  "startChains": {"description": "Chains that start with Catena, by id.",
    "type": ["object", "null"], "additionalProperties": {"$ref": "#/definitions/chain"}},
  "dynamicChains": {"description": "Definitions from which managers make chains, by name.",
    "type": ["object", "null"], "additionalProperties": {"$ref": "#/definitions/chain"}},
  "dynamicChainManagers": {"description": "Managers of transports, by name.",
    "type": ["object", "null"], "additionalProperties": {"$ref": "#/definitions/manager"}},
  "includes": {"description": "More files or folders, relative to this file.", "allOf": [{"$ref": "#/definitions/texts"}]},
  "environment": {"description": "Environment variables to set.",
    "type": ["object", "null"], "additionalProperties": {"$ref": "#/definitions/text"}},
  "correlator": {"description": "General settings. Apama's others are ignored.", "type": ["object", "null"], "properties": {
    "shutdownTimeoutSecs": {"description": "How long stopping may take.", "default": 10, "allOf": [{"$ref": "#/definitions/seconds"}]},
    "checkpointIntervalSecs": {"description": "How often the state is saved.", "default": 5, "allOf": [{"$ref": "#/definitions/seconds"}]},
    "statusLogIntervalSecs": {"description": "How often the status values are logged.", "allOf": [{"$ref": "#/definitions/seconds"}]},
    "clusterShards": {"description": "The parts into which a cluster divides its keys.", "default": 16,
      "anyOf": [{"type": "integer", "minimum": 1, "maximum": 128}, {"$ref": "#/definitions/integerAsText"}]},
    "deadLetterChannel": {"description": "A channel that gets a copy of each dead letter.", "allOf": [{"$ref": "#/definitions/text"}]},
    "logLevel": {"$ref": "#/definitions/logLevel"},
    "initialization": {"type": ["object", "null"], "properties": {
      "list": {"description": "Apps to run, relative to this file.", "allOf": [{"$ref": "#/definitions/texts"}]}}}}},
  "correlatorLogging": {"description": "Log levels by category, such as connectivity.jsonCodec.",
    "type": ["object", "null"], "additionalProperties": {"$ref": "#/definitions/logLevel"}},
  "server": {"description": "The admin server. Apama's other keys are ignored.", "type": ["object", "null"], "properties": {
    "port": {"description": "Serve the web page, metrics and the admin API on this port.",
      "anyOf": [{"type": "integer", "minimum": 0, "maximum": 65535}, {"$ref": "#/definitions/integerAsText"}]},
    "bindAddress": {"description": "Where to listen. Anywhere but loopback needs a token.", "allOf": [{"$ref": "#/definitions/texts"}]},
    "token": {"description": "What clients must present: at least 16 characters.", "allOf": [{"$ref": "#/definitions/text"}]},
    "tlsCertificateFile": {"description": "A PEM file with the server's certificate.", "allOf": [{"$ref": "#/definitions/text"}]},
    "tlsKeyFile": {"description": "A PEM file with its private key.", "allOf": [{"$ref": "#/definitions/text"}]}}},
  "eplLogging": {"description": "Ignored."},
  "eplPlugins": {"description": "Ignored."},
  "engineConnect": {"description": "Ignored."},
  "jvmOptions": {"description": "Ignored."}},
"definitions": {
  "text": {"type": ["string", "number", "boolean", "null"]},
  "texts": {"type": ["string", "number", "boolean", "null", "array"], "items": {"type": ["string", "number", "boolean"]}},
  "placeholder": {"type": "string", "pattern": "[$@]\\{.*\\}"},
  "open": {"anyOf": [{"$ref": "#/definitions/placeholder"}, {"type": "null"}, {"type": "string", "maxLength": 0}]},
  "booleanAsText": {"anyOf": [{"$ref": "#/definitions/open"}, {"type": "string", "pattern": "^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee])$"}]},
  "integerAsText": {"anyOf": [{"$ref": "#/definitions/open"}, {"type": "string", "pattern": "^[-+]?[0-9]+$"}]},
  "numberAsText": {"anyOf": [{"$ref": "#/definitions/open"}, {"type": "string", "pattern": "^[-+]?([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]+)?$"}]},
  "seconds": {"anyOf": [{"type": "number", "minimum": 0.001, "maximum": 1000000}, {"$ref": "#/definitions/numberAsText"}]},
  "logLevel": {"description": "A log level, in any letter case.", "type": ["string", "boolean", "object", "null"],
    "examples": ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "OFF"]},
  "plugins": {"description": "Plug-ins of your own, by alias.", "type": ["object", "null"], "additionalProperties": {
    "type": "object", "required": ["class"], "additionalProperties": false, "properties": {
      "libraryName": {"description": "NAME, for libNAME.so.", "type": "string"},
      "class": {"description": "The class that the library exports.", "type": "string"},
      "directory": {"description": "Where to look for the library first.", "allOf": [{"$ref": "#/definitions/text"}]},
      "classpath": {"description": "Ignored for Apama's standard Java plug-ins. Others cannot run."},
      "globalConfig": {"description": "Options for every use of the plug-in.", "type": ["object", "null"]}}}},
  "chain": {"description": "A host plug-in, then the codecs, then a transport.", "type": "array", "minItems": 2,
    "items": [{"$ref": "#/definitions/host"}], "additionalItems": {"$ref": "#/definitions/element"}}
}})json";

struct Named {
  std::string alias;
  Plugin plugin;
  std::string pattern = {};  // of its other spellings
};

// A standard plug-in is also found in any letter case, and with "Transport" after it.
std::string spellings_of(std::string_view alias) {
  std::string pattern;
  const auto add = [&](std::string_view letters) {
    for (const unsigned char c : letters) pattern += fmt::format("[{:c}{:c}]", std::toupper(c), std::tolower(c));
  };
  pattern += "^", add(alias), pattern += "(", add("transport");
  return pattern + ")?$";
}

class SchemaWriter {
 public:
  Value write(const std::vector<Named>& hosts, const std::vector<Named>& others) {
    const Value whole = JsonReader().parse(frame, arena_);
    Value definitions = arena_.with(whole["definitions"], "host", element(hosts));
    definitions = arena_.with(definitions, "element", element(others));
    return arena_.with(whole, "definitions", arena_.with(definitions, "manager", manager(others)));
  }

 private:
  Value map(std::initializer_list<Field> fields) { return arena_.map(fields); }
  Value map_of(const std::vector<Field>& fields) { return Value::map(arena_.copy<Field>(fields)); }
  Value list(const std::vector<Value>& items) { return Value::list(arena_.copy<Value>(items)); }
  Value any_of(const std::vector<Value>& schemas) { return map({{"anyOf", list(schemas)}}); }
  Value reference(std::string_view name) { return map({{"$ref", arena_.concat("#/definitions/", name)}}); }

  Value type_of(const catena_option& option) {
    if (option.choices && option.type == CATENA_OPTION_TEXT) {
      std::vector<Value> choices;
      for (const std::string_view choice : split(option.choices, '|')) {
        choices.emplace_back(choice);
        if (const auto number = parse_number<int64_t>(choice)) choices.emplace_back(*number);
        if (const auto truth = parse_boolean(choice)) choices.emplace_back(*truth);
      }
      return any_of({map({{"enum", list(choices)}}), reference("open")});
    }
    switch (option.type) {
      case CATENA_OPTION_BOOLEAN:
        return any_of({map({{"type", "boolean"}}), reference("booleanAsText")});
      case CATENA_OPTION_INTEGER:
        return any_of({map({{"type", "integer"}, {"minimum", option.minimum}, {"maximum", option.maximum}}),
                       reference("integerAsText")});
      case CATENA_OPTION_REAL:
        return any_of({map({{"type", "number"}}), reference("numberAsText")});
      case CATENA_OPTION_TREE:
        return Value::map({});
      default:  // beside a $ref, a description would be ignored
        return map({{"allOf", list({reference(option.type == CATENA_OPTION_TEXT ? "text" : "texts")})}});
    }
  }

  /// What `global_options` give is not required again.
  Value options_for(const catena_plugin& plugin, const Node* global_options) {
    std::vector<Field> properties;
    std::vector<Value> required;
    Value others = false;
    for (const catena_option& option : options_of(plugin)) {
      Value schema = arena_.with(type_of(option), "description", option.help ? option.help : "");
      if (const Value fallback = default_of(plugin, option, arena_); !fallback.is_null())
        schema = arena_.with(schema, "default", fallback);
      if (option.required != 0 && !(global_options && global_options->find(option.name)))
        required.emplace_back(option.name);
      option.name == std::string_view("*") ? void(others = schema) : properties.push_back({option.name, schema});
    }
    return map({{"description", plugin.summary ? plugin.summary : ""},
                {"type", required.empty() ? list({"object", "null"}) : "object"},
                {"properties", map_of(properties)},
                {"required", list(required)},
                {"patternProperties", map({{R"([$]\{.*\})", true}})},
                {"additionalProperties", others}});
  }

  Value name_of(const Named& named) {
    const Value exact = map({{"const", named.alias}});
    return named.pattern.empty() ? exact : any_of({exact, map({{"type", "string"}, {"pattern", named.pattern}})});
  }

  // A name alone, or a map from one name to its options.
  Value element(const std::vector<Named>& plugins) {
    std::vector<Value> bare = {reference("placeholder")};
    std::vector<Field> by_name, by_pattern = {{R"([$]\{.*\})", true}};
    for (const Named& named : plugins) {
      const auto& [api, global_options, is_standard] = named.plugin;
      const Value options = api->transport ? options_for(*api->transport, nullptr) : options_for(*api, global_options);
      if (options["required"].items().empty())
        bare.push_back(arena_.with(name_of(named), "description", options["description"]));
      by_name.push_back({named.alias, options});
      if (!named.pattern.empty())
        by_pattern.push_back({named.pattern, reference("element/then/properties/" + named.alias)});
    }
    return map({{"if", map({{"type", "object"}})},
                {"then", map({{"minProperties", 1},
                              {"maxProperties", 1},
                              {"properties", map_of(by_name)},
                              {"patternProperties", map_of(by_pattern)},
                              {"additionalProperties", false}})},
                {"else", any_of(bare)}});
  }

  Value manager(const std::vector<Named>& plugins) {
    std::vector<Value> names = {reference("placeholder")}, rules;
    for (const Named& named : plugins) {
      if (named.plugin.api->role != CATENA_MANAGER_ROLE) continue;
      const Value options = options_for(*named.plugin.api, named.plugin.global_options);
      names.push_back(name_of(named));
      rules.push_back(
          map({{"if", map({{"properties", map({{"transport", names.back()}})}, {"required", list({"transport"})}})},
               {"then", map({{"properties", map({{"managerConfig", options}})}})}}));
    }
    return map({{"type", "object"},
                {"required", list({"transport"})},
                {"properties", map({{"transport", any_of(names)}, {"managerConfig", true}})},
                {"additionalProperties", false},
                {"allOf", list(rules)}});
  }

  OwnedArena arena_;
};

}  // namespace

int print_schema(const Arguments& arguments) {
  Report report;
  const Configuration configuration = load_configuration(arguments, report);
  const Registry registry(configuration.plugins);
  std::vector<Named> hosts, others;
  for (const catena_plugin& host : host_plugins()) hosts.push_back({host.name, {&host}});
  for (const std::string& alias : registry.aliases()) {
    const bool is_declared = std::ranges::count(configuration.plugins, alias, &Node::Entry::name) > 0;
    others.push_back({alias, registry.find({Node::scalar, {}, alias, {}, {}}), is_declared ? "" : spellings_of(alias)});
  }
  fmt::print("{}\n", to_json(SchemaWriter().write(hosts, others)));
  return 0;
}

}  // namespace catena::chains
