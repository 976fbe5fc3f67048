# shellcheck shell=bash
# Shared by the scripts: paths, logging and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034  # the scripts use it
deps=$root/build/deps

log_info() { printf '%s\n' "$*" >&2; }

exit_with_error() {
  log_info "error: $*"
  exit 1
}

run_as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    exit_with_error "this needs root, and sudo is not installed: $*"
  fi
}

# Runs a command and shows its output only if it fails.
run_quietly() {
  local output
  output=$("$@" 2>&1) || {
    log_info "$output"
    exit_with_error "$1 failed"
  }
}

# run_once NAME COMMAND...: runs the command unless it has succeeded with these arguments before.
run_once() {
  local stamp=$deps/done/$1
  [[ -f $stamp && $(<"$stamp") == "${*:2}" ]] && return
  log_info "Preparing $1"
  "${@:2}"
  mkdir -p "$deps/done"
  echo "${*:2}" >"$stamp"
}

# Prints the package names of the given lists in scripts/packages.
list_packages() {
  local list
  for list in "$@"; do sed 's/#.*//' "$root/scripts/packages/$list.txt"; done | xargs
}

# configure_preset PRESET [-DNAME=VALUE]: configures unless the cache is current.
# Prints the build directory.
configure_preset() {
  local directory=$root/build/$1 setting=${2:-}
  [[ $1 == release ]] && directory=$root/build
  setting=${setting#-D}
  if [[ ! $directory/build.ninja -nt $root/CMakePresets.json ]] ||
    ! grep -q "^${setting/=/:.*=}" "$directory/CMakeCache.txt"; then
    run_quietly cmake -S "$root" --preset "$@"
  fi
  printf '%s\n' "$directory"
}

# build_preset PRESET [TARGET...]
build_preset() {
  local directory
  directory=$(configure_preset "$1") || exit
  ninja -C "$directory" -j "$(nproc)" "${@:2}" >&2
}
