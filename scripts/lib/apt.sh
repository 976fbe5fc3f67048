# shellcheck shell=bash
# shellcheck disable=SC2154  # deps comes from common.sh
# Debian packages: installed on the host, or downloaded with a private apt state.

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

install_packages() {
  local package installed missing=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    [[ $installed$'\n' == *"installed $package"$'\n'* && $installed$'\n' != *"-installed $package"$'\n'* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  log_info "Installing ${missing[*]}"
  update_package_lists
  run_quietly run_as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
}

update_package_lists() {
  # A broken third-party source is not fatal; a missing package fails at installation.
  run_as_root apt-get -qq update >&2 || true
}

# Prints HWPERF_DEBIAN_MIRROR, or else the URL of the host's Debian mirror.
get_debian_mirror() {
  [[ -z ${HWPERF_DEBIAN_MIRROR:-} ]] || { echo "$HWPERF_DEBIAN_MIRROR" && return; }
  # shellcheck disable=SC2016  # apt expands this
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# run_private_apt SUITE ARCH apt-get|apt-cache ARGS...: does not use the host's dpkg state or lists.
run_private_apt() {
  local suite=$1 arch=$2 tool=$3 state=$deps/apt/$1-$2 mirror kind=deb
  local options=(
    -o "Dir::State=$state" -o "Dir::State::status=/dev/null" -o "Dir::Cache=$state"
    -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=/dev/null"
    -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true -o Acquire::Retries=3
    -o Acquire::Languages=none
  )
  if [[ $arch == source ]]; then
    kind=deb-src
  else
    options+=(-o "APT::Architecture=$arch" -o "APT::Architectures=$arch")
  fi
  # Lists older than a day may name files that the mirror has dropped.
  if [[ -z $(find "$state/updated" -mtime -1 2>/dev/null) ]] ||
    ! grep -qF "${HWPERF_DEBIAN_MIRROR:-}" "$state/sources.list"; then
    [[ -n $(get_debian_mirror) ]] || update_package_lists
    mirror=$(get_debian_mirror)
    [[ -n $mirror ]] || exit_with_error "apt has no Debian mirror; set HWPERF_DEBIAN_MIRROR to the URL of one"
    mkdir -p "$state"/{lists,archives}/partial
    echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
      >"$state/sources.list"
    run_quietly apt-get "${options[@]}" --error-on=any update
    touch "$state/updated"
  fi
  "$tool" "${options[@]}" "${@:4}"
}

# unpack_packages SUITE ARCH DIRECTORY PACKAGE...: extracts them without running their scripts.
unpack_packages() {
  local downloads archive
  downloads=$(mktemp -d)
  (cd "$downloads" && run_quietly run_private_apt "$1" "$2" apt-get download "${@:4}")
  mkdir -p "$3"
  for archive in "$downloads"/*.deb; do dpkg-deb -x "$archive" "$3"; done
  rm -r "$downloads"
}
