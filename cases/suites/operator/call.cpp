#include "cases/suites/operator/call.h"

#include <fmt/core.h>

#include <regex>

#include "cases/model/error.h"

namespace rankdiff {
namespace {

constexpr std::int64_t kOtherLength = 3;

Shape broadcast_shape(Shape shape, std::string_view other) {
  if (other == "scalar" || other == "plain" || other == "number") return {};
  if (other == "larger") shape.insert(shape.begin(), 2);
  if (shape.empty()) return shape;
  if (other == "row") return {shape.back()};
  if (other == "column") shape.back() = 1;
  if (other == "slab") shape.front() = 1;
  return shape;
}

Shape extents_for(char letter, Shape shape, int dim, std::string_view other) {
  const auto at_dim = [&] { return shape.begin() + positive_dim(dim, shape.size()); };
  if (letter == '~') return broadcast_shape(shape, other);
  if (letter >= 'i' && letter <= 'k') return {shape.at((letter - 'i') % shape.size())};
  if (letter >= '1' && letter <= '9') return {letter - '0'};
  if (letter == 'd') return {*at_dim()};
  if (letter == 'l') return {shape.back()};
  if (letter == '.') return {};
  if (letter == '<') *at_dim() = kOtherLength;
  if (letter == '_') *at_dim() = 1;
  if (letter == '^') shape.erase(at_dim());
  return shape;
}

std::string with_word(std::string text, std::string_view word, const std::string& value) {
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + value.size()))
    text.replace(at, word.size(), value);
  return text;
}

std::string with_last_argument(const std::string& call, std::string_view argument) {
  return fmt::format("{}, {})", call.substr(0, call.size() - 1), argument);
}

std::string in_place(const std::string& call) {
  static const std::regex function(R"(^torch\.(\w+)\(a(, )?)");
  static const std::regex name(R"(^([\w.]+)\()");
  if (call.starts_with("F.")) return with_last_argument(call, "inplace=True");
  return std::regex_search(call, function) ? std::regex_replace(call, function, "a.$1_(")
                                           : std::regex_replace(call, name, "$1_(");
}

}  // namespace

const Operator& operator_of(const Case& c) {
  const std::vector<const Operator*>& variants = variants_of(c["op"]);
  const auto found = std::ranges::find(variants, c["variant"], &Operator::variant);
  if (found != variants.end()) return **found;
  Strings names;
  for (const Operator* op : variants) names.push_back(op->variant);
  throw UsageError(
      fmt::format("op={} has no variant '{}'; {}", c["op"], c["variant"], hint(c["variant"], names)));
}

Shape operand_shape(const OperandKind& kind, const Shape& shape, int dim, std::string_view other) {
  Shape extents;
  for (const char letter : kind.shape)
    std::ranges::copy(extents_for(letter, shape, dim, other), std::back_inserter(extents));
  return extents;
}

bool is_no_dtensor(std::string_view other) { return other == "plain" || other == "number" || other == "a"; }

std::vector<Operand> operands_of(const Case& c) {
  const Shape shape = c.shape();
  const int dim = c.integer("dim");
  std::vector<Operand> operands;
  for (const OperandKind& kind : operator_of(c).operands) {
    const std::size_t i = operands.size();
    const bool is_plain = i == 1 && is_no_dtensor(c["other"]);
    const bool is_transposed = c["layout"] == (i == 0 ? "transposed" : "others_transposed");
    operands.push_back(
        {.shape = operand_shape(kind, shape, dim, c["other"]),
         .dtype = kind.is_numeric()       ? c.dtype(i == 1 ? "other_dtype" : "dtype")
                  : kind.values == "mask" ? DType::boolean
                                          : DType::i64,
         .values = kind.values,
         .bound = kind.values.starts_with('<') ? extents_for(kind.values[1], shape, dim, "").at(0) : 0,
         .dim = dim,
         .placements = is_plain ? Placements() : c.placements(kOperandNames[i]),
         .layout = is_transposed ? Layout::transposed : Layout::contiguous});
  }
  return operands;
}

std::vector<std::size_t> choices_of(const Case& c) {
  const std::vector<Option>& options = operator_of(c).options;
  std::vector<std::size_t> choices(options.size());
  Strings names;
  for (const Option& option : options) names.push_back(option.name);
  std::size_t next = 0;
  for (const std::string& given : c.gives("options") ? split(c["options"], ',') : Strings()) {
    const Strings sides = split(given + ":", ':');
    const std::size_t place = std::ranges::find(names, sides[0]) - names.begin();
    if (place == names.size())
      throw UsageError(fmt::format("op={} has no option '{}'{}", c["op"], sides[0],
                                   names.empty() ? "" : "; " + hint(sides[0], names)));
    const Strings& labels = options[place].labels;
    choices[place] = std::ranges::find(labels, sides[1]) - labels.begin();
    if (choices[place] == labels.size())
      throw UsageError(
          fmt::format("the option {} has no value '{}'; {}", sides[0], sides[1], hint(sides[1], labels)));
    if (choices[place] == 0 || place < next)
      throw UsageError(fmt::format("name only options that are not at their default, once, in the order {}",
                                   join(names, ", ")));
    next = place + 1;
  }
  return choices;
}

std::string source_of(const Case& c, std::string_view form) {
  static const std::regex optional_keyword(R"((\w+)\?=)");
  static const std::regex absent_keyword(R"(, \w+=None)");
  static const std::regex second_operand(R"(\bb\b)");
  const Operator& op = operator_of(c);
  const int dim = c.integer("dim");
  const auto dims = static_cast<int>(operands_of(c)[0].shape.size());
  std::string call = std::regex_replace(op.call, optional_keyword, c.flag("keywords") ? "$1=" : "");
  const std::vector<std::size_t> choices = choices_of(c);
  for (std::size_t i = 0; i < choices.size(); ++i)
    call = with_word(call, fmt::format("{{{}}}", op.options[i].name), op.options[i].values[choices[i]]);
  call = std::regex_replace(call, absent_keyword, "");  // to name it can select another overload
  call = with_word(call, "OP", op.name);
  call = with_word(call, "DIM", c["dim"]);
  call = with_word(call, "KEEP", c.flag("keepdim") ? "True" : "False");
  if (dims > 0)
    call = with_word(call, "NEXT", std::to_string((dim + dims + 1) % dims - (dim < 0 ? dims : 0)));
  if (c["other"] == "number") {
    const bool is_whole = !op.operands[1].is_numeric() || is_integral(c.dtype());
    call = std::regex_replace(call, second_operand, is_whole ? "2" : "2.0");
  }
  if (c["other"] == "a") call = std::regex_replace(call, second_operand, "a");
  Strings parameters(kOperandNames.begin(), kOperandNames.begin() + std::ssize(op.operands));
  if (form == "inplace") call = in_place(call);
  if (form == "out" && contains(parameters, c["out"])) {
    call = with_last_argument(call, "out=" + c["out"]);
  } else if (form == "out") {
    call = with_last_argument(call, "out=out");
    parameters.emplace_back("out");
  }
  return fmt::format("lambda {}: {}", join(parameters, ", "), call);
}

Case case_before(const Case& c) {
  const std::size_t colon = c["before"].find(':');
  const Strings change = {c["before"].substr(0, colon), c["before"].substr(colon + 1)};
  const CaseId id = parse_case_id(c.id()).without({"before"});
  try {
    Case first(c.suite(), id.with(change.at(0), change.at(1)).settings);
    require(first[change[0]] != c[change[0]], "it is the same call");
    return first;
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("before={} describes no other call: {}", c["before"], error.what()));
  }
}

}  // namespace rankdiff
