// A cell's id, taken apart: LABEL/driver/backend/wN.
#pragma once

#include <tuple>

#include "cases/model/error.h"
#include "cases/model/text.h"

namespace rankdiff {

struct CellId {
  // Throws UsageError.
  explicit CellId(const std::string& id) {
    const Strings parts = split(id, '/');
    if (parts.size() != 4) throw UsageError("the cell '" + id + "' is malformed");
    std::tie(label, driver, backend, world) = std::tie(parts[0], parts[1], parts[2], parts[3]);
  }

  // As those of a Cell.
  [[nodiscard]] std::string server() const { return label + "/" + driver; }
  [[nodiscard]] std::string setting() const { return driver + "/" + backend + "/" + world; }
  [[nodiscard]] std::string text() const { return label + "/" + setting(); }

  std::string label;
  std::string driver;
  std::string backend;
  std::string world;
};

}  // namespace rankdiff
