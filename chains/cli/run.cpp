// `catena run` and `catena check`.
#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

#include "chains/admin/server.hpp"
#include "chains/cli/commands.hpp"
#include "chains/cli/tally.hpp"
#include "chains/runtime/retry.hpp"
#include "chains/runtime/service.hpp"
#include "core/support/cluster_link.hpp"
#include "core/support/text.hpp"

namespace catena::chains {
namespace {

using Clock = std::chrono::steady_clock;

// Turns signals into requests to the supervisor, while it lives.
class Signals {
 public:
  explicit Signals(Supervisor& supervisor) {
    target = &supervisor;
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGALRM}) std::signal(signal, handle);
  }
  Signals(const Signals&) = delete;
  ~Signals() { target = nullptr; }

  /// If stopping takes well over its time, as when a plug-in hangs, the process ends regardless.
  static void set_deadline(const Settings& settings) {
    last_resort_seconds = static_cast<unsigned>(std::ceil(settings.shutdown_timeout.count())) + 20;
  }
  static void start_deadline() {
    if (!is_counting.exchange(true)) ::alarm(last_resort_seconds);
  }

 private:
  static void handle(int signal) {
    const int saved_errno = errno;
    if (signal == SIGALRM) {
      constexpr std::string_view words = "catena: error: stopping took too long\n";
      [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, words.data(), words.size());
      ::_exit(1);
    }
    if (signal == SIGTERM || signal == SIGINT) start_deadline();
    if (Supervisor* supervisor = target)
      supervisor->request(signal == SIGHUP    ? Supervisor::reload
                          : signal == SIGUSR1 ? Supervisor::show_status
                                              : Supervisor::stop);
    errno = saved_errno;
  }

  static inline std::atomic<Supervisor*> target;
  static inline std::atomic<unsigned> last_resort_seconds = 30;
  static inline std::atomic<bool> is_counting = false;
};

// Left to itself, glibc raises these thresholds to fit the largest block that it has freed, and then each thread's
// arena keeps the most that it ever held.
void give_freed_memory_back() {
  ::mallopt(M_TRIM_THRESHOLD, 256 << 10);
  ::mallopt(M_MMAP_THRESHOLD, 4 << 20);
}

void allow_many_connections() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

// The command that asked reads the summary from the file, which it has kept open.
void retry_if_asked(Service& service, const std::string& request) {
  if (::access(request.c_str(), F_OK) != 0) return;
  try {
    const std::string summary = service.retry_dead_letters();
    log::info("{}", summary);
    File(request, O_WRONLY).write(summary);
  } catch (const std::runtime_error& error) {
    log::error("dead letters could not be retried: {}", error.what());
  }
  ::unlink(request.c_str());
}

void log_status(const Service& service, const DeadLetters& dead_letters) {
  std::string text = fmt::format("status: deadLetters={} refused={}", dead_letters.count(), dead_letters.refusals());
  for (const auto& [name, value] : service.status_values()) text += fmt::format(" {}={}", name, value);
  log::write(CATENA_INFO, text);
}

// Of a run over files.
Tally tally_of(const Service& service, const DeadLetters& dead_letters) {
  Tally tally{.dead = dead_letters.count()};
  for (const Chain* chain : service.chains())
    tally.read += chain->transport->meter().count(), tally.written += chain->delivered.count();
  for (const auto& [name, value] : service.status_values()) {
    if (name.ends_with(".fileTransport.bytesRead")) tally.bytes_read += value;
    if (name.ends_with(".fileTransport.fileSize")) tally.bytes += value;
  }
  return tally;
}

std::unique_ptr<admin::Server> start_admin(const RunOptions& options, const AdminSettings& settings, Runtime& runtime) {
  if (!settings.port || options.only_retries) return nullptr;
  return std::make_unique<admin::Server>(settings, runtime,
                                         [&] { return Deployment::load(options.arguments, runtime); });
}

void serve(Service& service, Runtime& runtime, const Arguments& arguments, admin::Server* admin, bool is_over_files) {
  log::Progress progress;
  Supervisor& supervisor = runtime.supervisor;
  Clock::time_point last_status = Clock::now();
  while (!supervisor.is_stopping() && !service.inputs_have_ended()) {
    Signals::set_deadline(service.settings());
    if (admin) admin->serve(service);
    if (is_over_files && progress.is_due()) progress.show(tally_of(service, *runtime.dead_letters).so_far());
    const auto interval = std::chrono::duration_cast<std::chrono::milliseconds>(service.settings().status_interval);
    pollfd doorbell{supervisor.doorbell.descriptor(), POLLIN, 0};
    ::poll(&doorbell, 1, static_cast<int>(interval.count() > 0 ? std::min<int64_t>(interval.count(), 500) : 500));
    const bool is_status_due = interval.count() > 0 && Clock::now() - last_status >= interval;
    if (is_status_due) last_status = Clock::now();
    service.tidy();
    if (runtime.folder) retry_if_asked(service, retry_request(runtime.dead_letters->path()));
    supervisor.doorbell.silence();
    if (supervisor.take(Supervisor::show_status) || is_status_due) log_status(service, *runtime.dead_letters);
    if (supervisor.take(Supervisor::reload) && !supervisor.is_stopping())
      service.reload([&] { return Deployment::load(arguments, runtime); });
  }
}

// Input that has ended is delivered however long that takes. The deadline counts from when stopping is asked for.
void stop(Service& service, const Supervisor& supervisor) {
  std::optional<Clock::time_point> asked;
  const auto is_out_of_time = [&] {
    if (!supervisor.is_stopping()) return false;
    Signals::start_deadline();
    asked = asked.value_or(Clock::now());
    return Clock::now() - *asked >=
           (supervisor.has_failed() ? std::chrono::seconds(1) : service.settings().shutdown_timeout);
  };
  is_out_of_time();
  service.stop(is_out_of_time);
}

}  // namespace

int run(const RunOptions& options) {
  give_freed_memory_back();
  Runtime runtime(options.threads);
  Supervisor& supervisor = runtime.supervisor;
  const Signals signals(supervisor);
  allow_many_connections();
  runtime.cluster = options.cluster;
  runtime.takes_input = !options.only_retries;
  Deployment deployment = Deployment::load(options.arguments, runtime);
  log::set_level(deployment.configuration->settings.log_level());
  deployment.show_remarks();

  const bool is_node = !options.cluster.empty();
  const bool is_over_files = options.only_retries || (is_finite(deployment.units) && !is_node);
  const bool needs_folder = is_node ? keeps_positions(deployment.units) : !is_over_files;
  const std::string folder =
      options.state.empty() && !options.keeps_no_state && needs_folder ? default_state_folder : options.state;
  supervisor.is_impatient = is_over_files && folder.empty();
  const auto admin = start_admin(options, deployment.configuration->settings.admin, runtime);
  runtime.is_measured = admin != nullptr;
  Service service(runtime, folder, &deployment.apps);
  try {
    service.start(std::move(deployment), options.resets);
  } catch (const cluster::Abandoned&) {
    return 0;  // it was told to stop while it waited for Kafka
  } catch (...) {
    supervisor.request(Supervisor::stop);
    service.stop([] { return true; });
    throw;
  }
  supervisor.guard([&] {
    options.only_retries ? fmt::print(stderr, "{}\n", service.retry_dead_letters())
                         : serve(service, runtime, options.arguments, admin.get(), is_over_files);
  });
  if (admin) admin->let_go();
  stop(service, supervisor);

  const size_t dead = runtime.dead_letters->count();
  if (is_over_files && !options.only_retries) log::info("{}", tally_of(service, *runtime.dead_letters).describe());
  if (dead > 0) log::warn("this run added {} to {}", plural(dead, "dead letter"), runtime.dead_letters->path());
  const int status = supervisor.has_failed() || (dead > 0 && is_over_files) ? 1 : 0;
  if (service.is_stuck()) std::_Exit(status);
  return status;
}

int check(const RunOptions& options) {
  Runtime runtime;
  runtime.cluster = options.cluster;
  const Deployment deployment = Deployment::load(options.arguments, runtime);
  if (!options.cluster.empty()) cluster::make_link(options.cluster, deployment, {});
  deployment.show_remarks();
  size_t chains = 0;
  for (const Unit& unit : deployment.units) chains += unit.members.size();
  fmt::print("ok: {}, {}, {}\n", plural(chains, "chain"), plural(deployment.apps.entries.size(), "app"),
             plural(deployment.warnings.size(), "warning"));
  return 0;
}

}  // namespace catena::chains
