// A static fmt, which Debian does not ship. libfmt.so would also load libstdc++.so, and add a fifth
// to the time of `stat -- true`; FMT_HEADER_ONLY would compile this in every file.
#include <fmt/format-inl.h>

namespace fmt::detail {

#if FMT_VERSION < 110100  // Since then it is not a template.
template void vformat_to(buffer<char>&, string_view, format_args, locale_ref);
#endif
template thousands_sep_result<char> thousands_sep_impl(locale_ref);
template char decimal_point_impl(locale_ref);

}  // namespace fmt::detail
