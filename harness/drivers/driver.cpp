#include "harness/drivers/driver.h"

#include <fmt/core.h>

#include "cases/model/error.h"
#include "harness/drivers/torch/torch.h"

namespace rankdiff {

const Driver& driver_named(const std::string& name) {
  static const std::vector<Driver> drivers = {torch_driver()};
  Strings names;
  for (const Driver& driver : drivers) {
    if (driver.name == name) return driver;
    names.push_back(driver.name);
  }
  throw UsageError(fmt::format("there is no driver '{}'; {}", name, hint(name, names)));
}

}  // namespace rankdiff
