#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

// The flags of node_exporter that a copied manifest may have and that do not exist here.
namespace hwperf {

// `flag` is a long flag that this program does not have, without its value.
bool is_node_exporter_flag(std::string_view flag);

// Names each of `flags`, with its replacement if it has one.
Error make_node_exporter_error(const std::vector<std::string>& flags);

}  // namespace hwperf
