// fmt, compiled once from its headers, with the templates that they expect the library to hold. Those differ
// between releases; with one that is not named here, the program needs libfmt.
#include <fmt/format.h>

#if FMT_VERSION / 10000 == 9 || FMT_VERSION / 10000 == 10
#include <fmt/format-inl.h>

namespace fmt::detail {

template char decimal_point_impl<char>(locale_ref);
template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template dragonbox::decimal_fp<float> dragonbox::to_decimal<float>(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal<double>(double) noexcept;
template std::locale locale_ref::get<std::locale>() const;
template locale_ref::locale_ref(const std::locale&);

}  // namespace fmt::detail
#endif
