// The file source and sink.
#include <filesystem>
#include <map>

#include "chains/endpoints/rewrite.hpp"
#include "core/query/channel_template.hpp"
#include "core/support/text.hpp"

namespace catena::chains::endpoints {
namespace {

// Siddhi takes file:/a, file:///a, file://a and a bare path.
Node path_in(Node uri) {
  if (uri.text.starts_with("file:")) {
    uri.text.erase(0, 5);
    if (uri.text.starts_with("//")) uri.text.erase(0, uri.text.starts_with("///") ? 2 : 1);
  } else if (uri.text.find("://") != std::string::npos) {
    throw Mistakes(uri.at, "Catena reads and writes only local files", "mount it, and give its path");
  }
  return uri;
}

std::filesystem::path normal(const std::string& path) {
  return (std::filesystem::absolute(path) / "").lexically_normal().parent_path();
}

// The files that each app writes, which it must not read back.
class Outputs {
 public:
  void add(const Endpoint& sink) {
    const Node output = path_in(sink.options()["file.uri"]);
    if (output.text == "-" || output.text.empty()) return;
    const std::filesystem::path path = normal(output.text);
    folders_[{sink.app, path.parent_path()}].emplace(path.filename(), output);
  }

  // Their names, in the folder `input`. Throws Mistakes if `input` is one of them, or they cannot all be named.
  Node inside(const Endpoint& source, const Node& input) {
    const auto refuse = [&](const Node& output) {
      throw Mistakes(output.at, "the app would read what it writes", "the source is at " + input.at.place());
    };
    if (input.text.empty()) return {};
    const std::filesystem::path path = normal(input.text);
    const auto& neighbours = folders_[{source.app, path.parent_path()}];
    if (const auto same = neighbours.find(path.filename()); same != neighbours.end()) refuse(same->second);
    std::vector<Node> names;
    for (const auto& [name, output] : folders_[{source.app, path}]) {
      if (query::is_template(output.text)) refuse(output);
      names.push_back(text(name, output.at));
    }
    return list(std::move(names));
  }

 private:
  std::map<std::pair<const Apps::Entry*, std::string>, std::map<std::string, Node>> folders_;  // then by name
};

ChainDefinition source_chain(const Endpoint& source, Outputs& outputs, Report& report) {
  source.check(
      {"file.uri dir.uri mode tailing header.present header.line.count action.after.process action.after.failure",
       "move.after.process move.after.failure move.if.exist.mode file.polling.interval dir.polling.interval "
       "timeout file.read.wait.timeout buffer.size",
       "begin.regex end.regex cron.expression file.name.pattern file.system.options read.only.header=false "
       "read.only.trailer=false skip.trailer=false"});
  const Options options = source.options();
  const Node file = path_in(options["file.uri"]), folder = path_in(options["dir.uri"]);
  if (is_set(file) == is_set(folder)) throw Mistakes(options.at(), "the file source needs either file.uri or dir.uri");
  for (const char* key : {"action.after.process", "action.after.failure"}) {
    const Node action = options.choice(key, "none|keep|move|delete");
    if (action.text == "move" || action.text == "delete")
      report.warn(action.at, "Catena leaves the file where it is", "the state folder remembers what has been read");
  }
  const bool is_whole = options.choice("mode", "line|text.full").text == "text.full";
  const bool follows = options.flag("tailing", true) && !is_whole && is_set(file);
  Element reader = reader_of(source);
  if (const Node count = options.integer("header.line.count", 0); options.flag("header.present"))
    put(reader.options, "headerLines", is_set(count) ? count : source.say("1"));
  return source.chain(
      reader, source.element("fileTransport", map({{"read", file},
                                                   {"readFolder", folder},
                                                   {"ignore", outputs.inside(source, is_set(file) ? file : folder)},
                                                   {"follow", follows ? source.say("true") : Node()},
                                                   {"wholeFiles", is_whole ? source.say("true") : Node()}})));
}

ChainDefinition sink_chain(const Endpoint& sink) {
  sink.check({"file.uri! add.line.separator", "", "append=true file.system.options"});
  const Node path = path_in(sink.options()["file.uri"]);
  Node name, transport = map({{"write", path}, {"makeFolders", sink.say("true")}});
  if (query::is_template(path.text)) {  // events choose only among the files of the folder that comes first
    const size_t start = path.text.rfind('/', path.text.find("{{")) + 1;
    name = text(path.text.substr(start), path.at);
    transport = map({{"writeFolder", text(start == 0 ? "." : path.text.substr(0, start), path.at)}});
  }
  const Element writer = writer_of(sink, map({{"metadata.file.path", name}}));
  if (!sink.options().flag("add.line.separator", true) && writer.options["format"].text != "csv")
    throw Mistakes(sink.options()["add.line.separator"].at, "Catena ends each event with a newline",
                   "remove this option");
  return sink.chain(writer, sink.element("fileTransport", transport));
}

}  // namespace

void add_files(std::span<const Endpoint> all, Configuration& configuration, Report& report) {
  Outputs outputs;
  for (const Endpoint& each : all) {
    if (each.is("file") && !each.is_source) Report().attempt([&] { outputs.add(each); });  // it is reported below
  }
  for (const Endpoint& each : all) {
    if (!each.is("file")) continue;
    report.attempt([&] {
      configuration.start_chains.push_back(each.is_source ? source_chain(each, outputs, report) : sink_chain(each));
    });
  }
}

}  // namespace catena::chains::endpoints
