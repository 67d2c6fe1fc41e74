#include "cases/model/key_roles.h"

#include <algorithm>
#include <cmath>

namespace rankdiff {
namespace {

// The product of all extents, such as 2x3, that the id gives in one role.
std::optional<double> volume(const CaseId& id, const KeyRoles& roles, Role role) {
  std::optional<double> product;
  for (const auto& [key, value] : id.settings) {
    for (const std::string& extent : roles.of(key) == role ? split(value, 'x') : Strings())
      product = product.value_or(1) * static_cast<double>(parse_integer(extent).value_or(1));
  }
  return product;
}

}  // namespace

Role KeyRoles::of(std::string_view key) const {
  const auto found = roles.find(key);
  return found == roles.end() ? Role::option : found->second;
}

std::string KeyRoles::key_for(Role role) const {
  const auto found = std::ranges::find_if(roles, [&](const auto& entry) { return entry.second == role; });
  return found == roles.end() ? "" : found->first;
}

CaseId KeyRoles::without(CaseId id, std::initializer_list<Role> dropped) const {
  std::erase_if(id.settings,
                [&](const Setting& setting) { return std::ranges::count(dropped, of(setting.first)) > 0; });
  return id;
}

std::string KeyRoles::subject_of(const CaseId& id) const {
  const std::string* subject = id.find(key_for(Role::subject));
  return subject != nullptr ? *subject : id.suite;
}

std::optional<double> KeyRoles::world_of(const CaseId& id) const { return volume(id, *this, Role::ranks); }

CaseSize KeyRoles::size_of(const CaseId& id) const {
  const std::string text = to_string(id);
  // A case that names its one input is as simple as can be, and the more so the smaller that is.
  if (const std::string* input = id.find(key_for(Role::single_input))) {
    const double magnitude = std::fabs(std::strtod(input->c_str(), nullptr));
    return {id.settings.size() - 2, 0, std::isnan(magnitude) ? HUGE_VAL : magnitude, text.size(), text};
  }
  // One rank or no element is a corner case, which reads worse than a small one.
  const double elements = volume(id, *this, Role::shape).value_or(1);
  return {id.settings.size(), world_of(id) == 1 ? 2.5 : world_of(id).value_or(1),
          elements == 0 ? 2.5 : elements, text.size(), text};
}

}  // namespace rankdiff
