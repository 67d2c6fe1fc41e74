// What a plan tells a program beside the keys of its case: the values that JSON has.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace rankdiff {

struct Argument {
  using List = std::vector<Argument>;
  using Table = std::map<std::string, Argument>;

  // NOLINTBEGIN(google-explicit-constructor): arguments are written as literals
  Argument() = default;
  Argument(bool truth) : value(truth) {}
  Argument(std::integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Argument(double number) : value(number) {}
  Argument(const char* text) : value(std::string(text)) {}
  Argument(std::string text) : value(std::move(text)) {}
  Argument(Table table) : value(std::move(table)) {}
  template <typename Item>
  Argument(const std::vector<Item>& items) : value(List(items.begin(), items.end())) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] std::int64_t integer() const { return std::get<std::int64_t>(value); }
  [[nodiscard]] const List& list() const { return std::get<List>(value); }

  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Table> value;
};

}  // namespace rankdiff
