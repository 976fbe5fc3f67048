# shellcheck shell=bash
# shellcheck disable=SC2154  # root and deps come from common.sh
# What scripts/setup does on a system without apt: it installs nothing, and lists what is missing.

# report_missing_programs PROGRAM...: fails if any is missing.
report_missing_programs() {
  local program missing=()
  for program in "$@"; do command -v "$program" >/dev/null || missing+=("$program"); done
  ((${#missing[@]} == 0)) || ! log_info "These programs are missing: ${missing[*]}"
}

# report_missing_python_modules MODULE...: fails if any is missing.
report_missing_python_modules() {
  local module missing=()
  for module in "$@"; do /usr/bin/python3 -c "import $module" 2>/dev/null || missing+=("$module"); done
  ((${#missing[@]} == 0)) || ! log_info "These modules of /usr/bin/python3 are missing: ${missing[*]}"
}

# report_missing_libraries CMAKE_OPTION...: fails if any is missing.
report_missing_libraries() {
  report_missing_programs cmake ninja "${CXX:-c++}" &&
    cmake -S "$root" -B "$deps/dependency-check" -G Ninja "$@" >/dev/null
}

# The tests run these from $deps/tools, under Debian's names.
link_test_tools() {
  local name path status=0
  mkdir -p "$deps/tools/usr/bin"
  for name in prometheus promtool prometheus-node-exporter; do
    if path=$(command -v "$name" || command -v "${name/prometheus-node-/node_}"); then
      ln -sf "$path" "$deps/tools/usr/bin/$name"
    else
      report_missing_programs "${name/prometheus-node-/node_}" || status=1
    fi
  done
  return "$status"
}

# check_dependencies PACKAGE_LIST...
check_dependencies() {
  local lists=" $* " region_only=OFF build_testing=OFF status=0
  [[ $lists != *" all "* ]] || exit_with_error "the package set 'all' unpacks Debian packages, and needs apt"
  [[ $lists != *" region "* ]] || region_only=ON
  [[ $lists != *" test "* ]] || build_testing=ON
  report_missing_libraries -DHWPERF_REGION_ONLY=$region_only -DBUILD_TESTING=$build_testing || status=1
  if [[ $build_testing == ON ]]; then
    report_missing_programs perf openssl gfortran tmux unshare || status=1
    report_missing_python_modules pytest yaml grpc prometheus_client || status=1
    link_test_tools || status=1
  fi
  if [[ $lists == *" lint "* ]]; then
    report_missing_programs clang-format clang-tidy shellcheck black flake8 mypy git npm || status=1
  fi
  ((status == 0)) ||
    exit_with_error "this system has no apt; install what is listed above with its package manager"
}
