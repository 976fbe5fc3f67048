# shellcheck shell=bash
# shellcheck disable=SC2154  # root and deps come from common.sh
# CivetWeb and libpfm4, compiled from the source packages of scripts/packages/sources.txt.

civetweb_definitions=(NDEBUG NO_SSL NO_CGI NO_FILES REENTRANT_TIME)

# check_source_version PACKAGE PINNED_VERSION MIRROR_VERSION
check_source_version() {
  local package=$1 pinned=$2 available=$3
  [[ $available != "$pinned" ]] || return 0
  if [[ ${available%-*} != "${pinned%-*}" ]]; then
    exit_with_error "the mirror has $package ${available:-in no version}, and scripts/packages/sources.txt" \
      "pins $pinned. Update this checkout, or put the mirror's version and its checksum in that file"
  elif dpkg --compare-versions "$available" lt "$pinned"; then
    exit_with_error "the mirror has $package $available, which lacks the fixes of the pinned $pinned." \
      "Set HWPERF_DEBIAN_MIRROR to the URL of a current Debian mirror"
  fi
  log_info "Using $package $available, Debian's update of the pinned $pinned"
}

# fetch_source PACKAGE PINNED_VERSION SHA256: unpacks it in $deps/src/PACKAGE-UPSTREAM_VERSION.
fetch_source() {
  local package=$1 version checksum
  # The mirror drops a version as soon as an update replaces it.
  find "$deps/apt/trixie-source/updated" -mmin +10 -delete 2>/dev/null || true
  version=$(run_private_apt trixie source apt-cache showsrc --only-source "$package" |
    sed -n 's/^Version: //p' | sort --version-sort | tail -n 1)
  check_source_version "$package" "$2" "$version"
  rm -rf "$deps/src/$package"[-_]*
  mkdir -p "$deps/src"
  (cd "$deps/src" && run_quietly run_private_apt trixie source apt-get source --only-source "$package=$version")
  read -r checksum _ < <(sha256sum "$deps/src/${package}_${version%-*}".orig.tar.?z)
  [[ $checksum == "$3" ]] ||
    exit_with_error "the upstream tarball of $package has the SHA-256 $checksum; scripts/packages/sources.txt pins $3"
}

# install_archive ARCHIVE PREFIX SOURCE_DIRECTORY: cmake/StaticLinking.cmake reads the version file.
install_archive() {
  local target=$2/lib/${1##*/}
  install -D -m 644 "$1" "$target"
  dpkg-parsechangelog --file "$3/debian/changelog" --show-field Version >"${target%.a}.version"
}

# compile_civetweb SOURCE_DIRECTORY PREFIX ARCH COMPILER_COMMAND...
compile_civetweb() {
  local source=$1 prefix=$2
  run_quietly "${@:4}" -O2 -ffunction-sections -I"$source/include" -c "$source/src/civetweb.c" -o civetweb.o
  ar rcs libcivetweb.a civetweb.o
  install -D -m 644 -t "$prefix/include" "$source/include/civetweb.h"
  install_archive libcivetweb.a "$prefix" "$source"
}

# compile_libpfm4 SOURCE_DIRECTORY PREFIX ARCH COMPILER_COMMAND...
compile_libpfm4() {
  local source=$1 prefix=$2
  cp -r "$source"/{config.mk,rules.mk,include,lib} .
  run_quietly make -C lib -j "$(nproc)" ARCH="$3" CC="${*:4}" OPTIM=-O1 DBG= \
    CONFIG_PFMLIB_SHARED=n CONFIG_PFMLIB_DEBUG=n
  install -D -m 644 -t "$prefix/include/perfmon" include/perfmon/*.h
  install_archive lib/libpfm.a "$prefix" "$source"
}

# compile_libisal SOURCE_DIRECTORY PREFIX ARCH COMPILER_COMMAND...: Debian ships no archive of it.
compile_libisal() {
  local source=$1 prefix=$2
  cp -r "$source"/. .
  run_quietly make -f Makefile.unx -j "$(nproc)" lib units=igzip host_cpu="$3" CC="${*:4}" \
    CFLAGS_= DEBUG= DEBUG_nasm= lib_name=libisal.a
  install_archive libisal.a "$prefix" "$source"
}

# run_in_temporary_directory COMMAND...
run_in_temporary_directory() (
  directory=$(mktemp -d "$deps/tmp.XXXXXX")
  trap 'rm -rf "$directory"' EXIT
  cd "$directory" || exit
  "$@"
)

# build_library PACKAGE NAME ARCH COMPILER_COMMAND...: installs civetweb or libpfm4 under
# $deps/NAME, unless it is current. ARCH is as `uname -m` prints it.
build_library() {
  local package=$1 name=$2 arch=$3 version checksum flags
  read -r _ version checksum < <(grep "^$package " "$root/scripts/packages/sources.txt")
  run_once "source-$package" fetch_source "$package" "$version" "$checksum"
  mapfile -t flags < <(sed -En "s/^(all|$arch) +//p" "$root/cmake/hardening_flags.txt")
  [[ $package != civetweb ]] || flags+=("${civetweb_definitions[@]/#/-D}")
  # A source package that was fetched again may have other patches.
  [[ $deps/done/$package-$name -nt $deps/done/source-$package ]] || rm -f "$deps/done/$package-$name"
  run_once "$package-$name" run_in_temporary_directory \
    "compile_$package" "$deps/src/$package-${version%-*}" "$deps/$name" "$arch" "${@:4}" -fPIC "${flags[@]}"
}

# is_system_library_usable PACKAGE: whether CMake accepts a copy that build_library did not install.
is_system_library_usable() {
  local library=${1#lib}
  [[ ! -e $deps/native/lib/lib${library%4}.a ]] || return 1
  run_quietly cmake -S "$root/cmake/library_probe" -B "$deps/library-probe" -G Ninja
  ! grep -qx "$1" "$deps/library-probe/missing.txt"
}

# provide_native_libraries PACKAGE...: compiles those of which the system has no usable copy.
provide_native_libraries() {
  local package
  for package in "$@"; do
    is_system_library_usable "$package" || build_library "$package" native "$(uname -m)" gcc
  done
}
