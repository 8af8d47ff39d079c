# shellcheck shell=bash
# Sourced by the other scripts: moves to the root of the checkout, and installs Debian packages.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

preset=${RAMIE_PRESET:-release}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$((2 * CMAKE_BUILD_PARALLEL_LEVEL))} # Tests mostly wait.

build_packages=(g++ cmake ninja-build libboost-context-dev libconcurrentqueue-dev)
# shellcheck disable=SC2034
test_packages=("${build_packages[@]}" libgtest-dev libgmock-dev relacy-dev python3 gdb valgrind pkgconf
  libssl-dev openssl curl wrk libcurl4-openssl-dev libhiredis-dev libpq-dev redis-server postgresql)

# Installs those of the named packages that are missing. Where it cannot, it names them and goes on, since
# they may have been installed another way; CMake stops at one that really is missing.
need() {
  command -v dpkg-query >/dev/null || return 0
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Missing Debian packages: ${missing[*]}" >&2
  if ((EUID != 0)); then
    as_root=(sudo)
    [[ -t 0 ]] || as_root+=(--non-interactive)
  fi
  if [[ -n ${RAMIE_NO_INSTALL:-} ]] || ! apt_install "${missing[@]}"; then
    echo "To install them: sudo apt-get install ${missing[*]}" >&2
  fi
}

apt_install() {
  "${as_root[@]}" apt-get update -qq || true # One unreachable source need not stop the others.
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# Runs CMake's configure step, with Ninja for a new build folder if it is there.
configure() {
  if [[ -z ${CMAKE_GENERATOR:-} ]] && command -v ninja >/dev/null; then export CMAKE_GENERATOR=Ninja; fi
  cmake "$@"
}
