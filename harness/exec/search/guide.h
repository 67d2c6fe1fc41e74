// Decides where a search looks next, by where cases have entered code that none had entered before.
#pragma once

#include <map>
#include <set>

#include "cases/core/random.h"
#include "cases/model/result.h"

namespace rankdiff {

class Guide {
 public:
  // One suite in one cell. Those of a suite share their parents.
  struct Area {
    std::string suite;
    int world = 2;
    double recent_worth = 0;  // of what it has entered, less with each stretch that it gets
    int dry_stretches = 0;    // since it last entered anything new
    bool is_given_up = false;
  };

  // `changed` names the places that differ from the trusted build, as `Result::entered` does.
  Guide(std::vector<Area> areas, std::set<std::string> changed)
      : areas_(std::move(areas)), changed_(std::move(changed)) {}

  // Keeps the case as a parent if it entered anything new.
  void learn(std::size_t area, const Result& result);

  // Where the next stretch of time goes. Nothing once every area is given up.
  std::optional<std::size_t> next_area(Random& random);

  // The id of the case to mutate, or empty to draw a new one.
  std::string next_parent(std::size_t area, Random& random);

  // A mutant has taken so long. Those of a slow case are slow too, and get no more time than others.
  void charge(std::size_t area, const std::string& parent, double seconds);

  // No new case could be drawn there.
  void give_up(std::size_t area) { areas_.at(area).is_given_up = true; }

 private:
  struct Parent {
    std::string id;
    double worth = 0;
    double uses = 0;
  };

  std::vector<Parent>& parents_in(std::size_t area) { return parents_[areas_.at(area).suite]; }

  std::vector<Area> areas_;
  std::set<std::string> changed_;
  std::map<std::string, std::vector<Parent>> parents_;  // by suite
};

}  // namespace rankdiff
