#include <xxhash.h>

#include <filesystem>

#include "transports/file/line_reader.hpp"
#include "transports/file/line_writer.hpp"

using namespace catena;

class FileTransport {
 public:
  static constexpr auto spec() {
    return catena::spec("fileTransport", "Reads and writes files, one message a line.",
                        option("read", &FileTransport::read_, "The file to read, or - for standard input."),
                        option("follow", &FileTransport::follows_,
                               "Keep reading as the file grows, is rotated or is truncated."),
                        option("write", &FileTransport::write_, "The file to append to, or - for standard output."))
        .payloads(payload::string);
  }

  void configure(Context context) {
    context_ = context;
    if (read_.empty() && write_.empty()) throw Error("it needs 'read' or 'write'");
    if (follows_ && read_.empty()) throw Error("'follow' needs 'read'");
    std::error_code ignored;
    if (read_ != "-" && std::filesystem::equivalent(read_, write_, ignored))
      throw OptionError(write_, "it would read what it writes");
  }

  void reshape(catena_shape& shape) const {
    if (!read_.empty()) shape.input = follows_ ? CATENA_ENDLESS_INPUT : CATENA_FINITE_INPUT;
    std::error_code ignored;
    const std::string source = std::filesystem::absolute(read_, ignored).lexically_normal();
    if (!read_.empty()) shape.source = XXH3_64bits(source.data(), source.size());
    shape.traits = CATENA_IS_LINES;
    shape.output = write_.empty() ? 0 : 1;
  }

  void start() {
    if (!read_.empty() && context_.wants(CATENA_WANTS_INPUT))
      reader_ = std::make_unique<file::LineReader>(context_, read_, follows_);
    if (!write_.empty()) writer_ = std::make_unique<file::LineWriter>(context_, write_);
  }
  void host_ready() {
    if (reader_) reader_->start();
  }
  void stop_input() { reader_.reset(); }

  void deliver(Batch& batch) { writer_->write(batch); }
  bool flush() { return writer_->flush(), true; }

 private:
  std::string_view read_, write_;
  bool follows_ = false;

  Context context_;
  std::unique_ptr<file::LineReader> reader_;
  std::unique_ptr<file::LineWriter> writer_;
};

CATENA_TRANSPORT(FileTransport)
