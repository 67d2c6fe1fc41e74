#include "cases/suites/operator/table.h"

#include <map>
#include <sstream>

namespace rankdiff {

std::map<std::string, std::string> suite_tables();

namespace {

Strings words_of_column(const std::string& column) {
  Strings words = split(column, ' ');
  std::erase(words, "");
  return words;
}

OperandKind operand_kind(std::string text) {
  const bool takes_gradient = !text.ends_with('!');
  if (!takes_gradient) text.pop_back();
  const Strings parts = split(text + ":", ':');
  return {parts[0], parts[1], takes_gradient};
}

// Takes the lists of values out of the call.
std::vector<Option> extract_options(std::string& call) {
  std::vector<Option> options;
  for (std::size_t open = call.find('{'); open != std::string::npos; open = call.find('{', open + 1)) {
    const std::size_t start = call.find_last_of("( ", open) + 1;
    const std::size_t length = call.find('}', open) - open - 1;
    Option& option =
        options.emplace_back(Option{call.substr(start, call.find_first_of("?=", start) - start)});
    for (const std::string& choice : split(call.substr(open + 1, length), ';')) {
      const Strings sides = split(choice, '=');
      std::erase(option.labels.emplace_back(sides.front()), '"');
      option.values.push_back(sides.back());
    }
    call.replace(open + 1, length, option.name);
  }
  return options;
}

}  // namespace

bool OperandKind::is_numeric() const {
  return !values.starts_with('<') && values != "int" && values != "mask" && values != "once";
}

bool Operator::is_default_variant() const { return variants_of(name)[0] == this; }

std::size_t Operator::least_dims() const {
  if (is('3')) return 3;
  if (is('2')) return 2;
  return is('1') || says("DIM") || operands[0].shape.find_first_of("ijk") != std::string::npos ? 1 : 0;
}

Strings Operator::forms() const {
  Strings all = {"functional"};
  if (is('i')) all.emplace_back("inplace");
  if (is('o')) all.emplace_back("out");
  return all;
}

std::vector<Strings> rows_of_table(const std::string& file) {
  std::vector<Strings> rows;
  std::istringstream text(suite_tables().at(file));
  for (std::string line; std::getline(text, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    Strings& columns = rows.emplace_back(split(line, '|'));
    for (std::string& column : columns) column = last_line(column);
  }
  return rows;
}

const std::vector<Operator>& operators() {
  static const std::vector<Operator> all = [] {
    std::vector<Operator> read;
    std::string family;
    for (const Strings& row : rows_of_table("operators.txt")) {
      if (row.size() == 1) {
        family = row[0].substr(1, row[0].size() - 2);
        continue;
      }
      std::vector<OperandKind> operands;
      for (const std::string& word : words_of_column(row.at(1))) operands.push_back(operand_kind(word));
      std::string call = row.at(3);
      const std::vector<Option> options = extract_options(call);
      for (const std::string& word : words_of_column(row[0])) {
        const Strings names = split(word, ':');
        read.push_back({names[0], names.size() > 1 ? names[1] : std::string(kPlainVariant), family, operands,
                        row.at(2), call, options,
                        row.size() < 5   ? ""
                        : row[4] == "OP" ? names[0]
                                         : row[4]});
      }
    }
    return read;
  }();
  return all;
}

const std::vector<const Operator*>& variants_of(std::string_view name) {
  using Index = std::map<std::string, std::vector<const Operator*>, std::less<>>;
  static const Index by_name = [] {
    Index index = {{"", {}}};
    for (const Operator& op : operators()) {
      std::vector<const Operator*>& variants = index[op.name];
      variants.insert(op.variant == kPlainVariant ? variants.begin() : variants.end(), &op);
    }
    return index;
  }();
  const auto found = by_name.find(name);
  return (found == by_name.end() ? by_name.begin() : found)->second;
}

}  // namespace rankdiff
