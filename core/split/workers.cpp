#include "core/split/workers.hpp"

#include <sched.h>

#include <algorithm>

#include "core/split/cgroup.hpp"
#include "core/split/parasplit.hpp"

namespace catena::parallel {

size_t usable_cores() {
  cpu_set_t allowed;
  const size_t cores =
      ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency();
  return std::max<size_t>(std::min(cores, cores_in_quota()), 1);
}

Workers::~Workers() {
  Lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  for (Worker& worker : workers_) worker.has_work.notify_one(), worker.thread.join();
}

std::optional<Workers::Task> Workers::take(const Worker* worker, const Parasplit* stream) {
  const auto can_take = [&](const Task& task) {
    return task.is_open_to(worker) && (worker || task.owner == stream || task.is_splitter);
  };
  auto found = std::ranges::find_if(ready_, [&](const Task& task) {
    return can_take(task) && (!task.is_splitter || task.maker == std::this_thread::get_id());
  });
  if (found == ready_.end()) found = std::ranges::find_if(ready_, can_take);
  if (found == ready_.end()) return std::nullopt;
  const Task task = *found;
  ready_.erase(found);
  return task;
}

void Workers::call_for_help() {
  const auto wake = [](Worker& worker) { worker.state = Worker::soon_free, worker.has_work.notify_one(); };
  for (const Task& task : ready_) {
    if (!task.is_open_to(nullptr)) {
      if (task.favourite->state == Worker::asleep) wake(*task.favourite);
      continue;
    }
    if (const auto sleeper = std::ranges::find(workers_, Worker::asleep, &Worker::state); sleeper != workers_.end())
      return wake(*sleeper);
    if (workers_.size() + 1 < count_) {
      Worker& worker = workers_.emplace_back();
      return void(worker.thread = std::thread([this, &worker] { work(worker); }));
    }
    if (idle_callers_.empty()) return;
    for (Parasplit* caller : idle_callers_) {
      if (task.is_splitter || task.owner == caller) return caller->changed_.notify_all();
    }
  }
}

void Workers::work(Worker& self) {
  Lock lock(mutex_);
  while (!is_closing_) {
    self.state = Worker::soon_free;
    if (const std::optional<Task> task = take(&self, nullptr)) {
      if (!task->is_splitter) self.state = Worker::busy;
      task->owner->run(task->stage, &self, lock);
    } else {
      self.state = Worker::asleep;
      call_for_help();
      self.has_work.wait(lock);
    }
  }
}

}  // namespace catena::parallel
