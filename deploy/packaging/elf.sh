# shellcheck shell=bash
# Queries of an ELF file of any architecture. The first argument is its path.

read_elf() { LC_ALL=C readelf --wide "$@"; }

list_needed_libraries() { read_elf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'; }

# Prints the symbol versions, such as GLIBC_2.34, in ascending order.
list_needed_versions() {
  read_elf --version-info "$1" | sed -n '/^Version needs/,$s/.*Name: \([^ ]*\).*/\1/p' | sort -Vu
}

# list_symbols_of_version FILE VERSION. A version such as GLIBC_ABI_DT_RELR has no symbol.
list_symbols_of_version() {
  read_elf --dyn-syms "$1" | sed -n "s/.* \([^ ]*\)@$2 .*/\1/p" | xargs | sed 's/^$/the dynamic loader/'
}

get_debian_architecture() {
  case $(read_elf --file-header "$1") in
    *X86-64*) echo amd64 ;;
    *AArch64*) echo arm64 ;;
    *) exit_with_error "$1 is for neither x86-64 nor arm64" ;;
  esac
}
