#include <unistd.h>

#include <catena/codec.hpp>

#include "core/support/file.hpp"
#include "core/support/json.hpp"
#include "core/support/redaction.hpp"
#include "core/support/text.hpp"

using namespace catena;

class DiagnosticCodec {
 public:
  static constexpr auto spec() {
    return catena::spec(
               "diagnosticCodec", "Shows each message that passes, and changes nothing.",
               option("tag", &DiagnosticCodec::tag_, "Starts each line, to tell instances apart."),
               option("output", &DiagnosticCodec::output_, "Where the lines go.").one_of("logger|file"),
               option("logLevel", &DiagnosticCodec::level_name_, "For the logger: TRACE, DEBUG, INFO, WARN or ERROR."),
               option("fileName", &DiagnosticCodec::file_name_, "For a file: a path, stdout or stderr."))
        .payloads(payload::unchanged);
  }

  void configure(Context context) {
    context_ = context;
    constexpr std::string_view levels[] = {"trace", "debug", "info", "warn", "error", "fatal", "crit"};
    const auto* found = std::ranges::find(levels, lower_case(level_name_));
    if (found == std::end(levels)) throw OptionError(level_name_, "there is no log level '{}'", level_name_);
    level_ = static_cast<int>(found - levels);
  }

  void start() {
    if (output_ != "file") return;
    const bool is_standard = file_name_ == "stdout" || file_name_ == "stderr";
    file_ = File::open_or_standard(is_standard ? "-" : file_name_, O_WRONLY | O_APPEND | O_CREAT,
                                   file_name_ == "stdout" ? STDOUT_FILENO : STDERR_FILENO);
  }

  void decode(Batch& batch) const {
    Arena& arena = batch.arena();
    for (const Message& message : batch) {
      const Value metadata = message.metadata.is_null() ? Value::map({}) : without_credentials(message.metadata, arena);
      const std::string line =
          fmt::format("{}Towards {}: {} / {}", tag_.empty() ? "" : "[" + tag_ + "] ",
                      context_.towards_host() ? "Host" : "Transport", to_json(to_presentable(metadata, arena)),
                      to_json(to_presentable(message.payload, arena)));
      file_ ? file_.write(line + "\n") : context_.log(level_, "{}", line);
    }
  }
  void encode(Batch& batch) const { decode(batch); }

 private:
  std::string tag_;
  std::string_view output_ = "logger", level_name_ = "INFO";
  std::string file_name_ = "stdout";

  Context context_;
  int level_ = CATENA_INFO;
  File file_;
};

CATENA_CODEC(DiagnosticCodec)
