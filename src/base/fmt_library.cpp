// Compiles the out-of-line part of fmt 9 once, and only what Cobble calls. Debian has it only as a
// shared library, which the binary must not need, and header-only mode would compile it in every
// source. These definitions are weak, so they do not clash with a host program's fmt.
#ifndef FMT_HEADER_ONLY
#define FMT_HEADER_ONLY

#include <fmt/format.h>

#include <tuple>

namespace cobble {

// Taking the address of an inline function makes the compiler emit it.
[[gnu::used]] constexpr std::tuple fmt_functions{
    static_cast<std::string (*)(fmt::string_view, fmt::format_args)>(&fmt::vformat),
    &fmt::detail::assert_fail,
    &fmt::detail::decimal_point_impl<char>,
    &fmt::detail::dragonbox::to_decimal<double>,
    &fmt::detail::dragonbox::to_decimal<float>,
    static_cast<bool (*)(std::uint32_t)>(&fmt::detail::is_printable),
    &fmt::detail::locale_ref::get<std::locale>,
    &fmt::detail::thousands_sep_impl<char>,
    &fmt::detail::throw_format_error};

}  // namespace cobble

#endif
