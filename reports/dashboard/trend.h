// What stays in memory of each run of a site: its verdict and counts, and which findings it has.
#pragma once

#include "reports/store/verdict.h"
#include "reports/writers/tally.h"

namespace rankdiff {

class Trend {
 public:
  // Nights come oldest first. `id` is the name as the site's folders and addresses spell it.
  void add(const std::string& name, const std::string& id, const Run& run);

  // The text of trend.json, which reports/dashboard/site.h describes.
  [[nodiscard]] std::string json() const;

  // There must be a night.
  [[nodiscard]] const RunVerdict& last_verdict() const { return nights_.back().verdict; }

 private:
  struct Night {
    std::string name;
    std::string id;
    std::string started;
    RunVerdict verdict;
    Strings builds;
    Strings deciding;
    Tally tally;
  };
  struct Sighting {
    std::size_t night = 0;
    std::size_t finding = 0;  // its position in that run
    Standing standing = Standing::fresh;
    bool current = false;  // whether a deciding build, or a later one, shows it
  };
  // One finding through the nights.
  struct Thread {
    std::string title;
    std::vector<Sighting> sightings;
  };

  Thread& thread_of(const Finding& finding);

  std::vector<Night> nights_;
  std::vector<Thread> threads_;
  std::map<std::string, std::size_t> by_key_;
};

}  // namespace rankdiff
