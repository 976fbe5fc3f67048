# shellcheck shell=bash
# shellcheck disable=SC2154  # root comes from common.sh
# Shared by scripts/package and scripts/release.

package_directory=$root/build/package

write_checksums() {
  rm -f "$package_directory/SHA256SUMS"
  (cd "$package_directory" && sha256sum -- *hwperf* >SHA256SUMS)
}
