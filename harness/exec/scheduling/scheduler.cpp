#include "harness/exec/scheduling/scheduler.h"

#include <condition_variable>
#include <deque>
#include <thread>

#include "matrix/os/interrupt.h"

namespace rankdiff {
namespace {

// Cases are handed out in runs that share a set-up, so that each mesh is made by few groups.
constexpr std::size_t kBatchSize = 32;

using Batch = std::vector<Case>;

class Pool {
 public:
  Pool(BuildContext& build, const Cell& cell, int jobs, const std::function<void(Result)>& record)
      : build_(build), cell_(cell), jobs_(jobs), record_(record) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { close(); }

  // Waits until a worker is about to need the batch.
  void submit(Batch batch) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return queue_.empty() || error_; });
    if (error_) std::rethrow_exception(error_);
    queue_.push_back(std::move(batch));
    if (workers_.size() < jobs_) workers_.emplace_back([this] { work(); });
    changed_.notify_all();
  }

  std::string finish() {
    close();
    if (error_) std::rethrow_exception(error_);
    return breakdown_;
  }

 private:
  void close() {
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
    }
    changed_.notify_all();
    workers_.clear();
  }

  Batch take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !queue_.empty() || closed_ || error_; });
    if (queue_.empty() || error_) return {};
    Batch batch = std::move(queue_.front());
    queue_.pop_front();
    changed_.notify_all();
    return batch;
  }

  void work() {
    try {
      CaseRunner runner(build_, cell_);
      for (Batch batch = take(); !batch.empty(); batch = take()) {
        for (const Case& c : batch) {
          Result result = run(runner, c);
          const std::lock_guard lock(mutex_);
          record_(std::move(result));
        }
      }
    } catch (...) {
      const std::lock_guard lock(mutex_);
      error_ = std::current_exception();
      changed_.notify_all();
    }
  }

  Result run(CaseRunner& runner, const Case& c) {
    throw_if_interrupted();
    std::unique_lock lock(mutex_);
    if (!breakdown_.empty()) return skipped(c, cell_, breakdown_);
    lock.unlock();
    try {
      return runner.run(c);
    } catch (const RunError& error) {
      throw_if_interrupted();
      lock.lock();
      breakdown_ = error.what();
      return skipped(c, cell_, breakdown_);
    }
  }

  BuildContext& build_;
  const Cell& cell_;
  std::size_t jobs_;
  const std::function<void(Result)>& record_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> queue_;
  bool closed_ = false;
  std::exception_ptr error_;
  std::string breakdown_;
  std::vector<std::jthread> workers_;
};

}  // namespace

Result skipped(const Case& c, const Cell& cell, const std::string& reason) {
  return {.case_id = c.id(), .cell = cell.id(), .status = Status::skipped, .detail = reason};
}

std::string run_cell(BuildContext& build, const Cell& cell, int jobs,
                     const std::function<void(const CaseVisitor&)>& cases,
                     const std::function<void(Result)>& record) {
  Pool pool(build, cell, jobs, record);
  Batch batch;
  cases([&](const Case& c) {
    if (batch.size() == kBatchSize || (!batch.empty() && batch.back().setup() != c.setup()))
      pool.submit(std::exchange(batch, {}));
    batch.push_back(c);
  });
  if (!batch.empty()) pool.submit(std::move(batch));
  return pool.finish();
}

}  // namespace rankdiff
