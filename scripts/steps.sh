# shellcheck shell=bash
# The steps that the scripts beside this file share. Progress goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export COBBLE_TOOLS=${COBBLE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/cobble}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$(nproc)}

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "$(basename "$0"): $*"
  exit 1
}

# Debian's python3-* packages belong to Debian's interpreter, which may not be the first on PATH.
python() {
  if [[ -f /etc/debian_version ]]; then /usr/bin/python3 "$@"; else python3 "$@"; fi
}

# install_packages LIST...: the lists are those in third_party/.
install_packages() {
  "$root/scripts/install-packages" "${@/#/"$root/third_party/"}"
}

# configure PRESET [CMAKE_OPTION...]
configure() {
  command -v cmake >/dev/null || fail "Cobble needs CMake 4.4 or later, and PATH has no cmake"
  cmake -S "$root" --log-level=WARNING --preset "$@" >/dev/null
}

# build_programs TARGET...: in build/. The tests set COBBLE_PRESET, so that the scripts that they
# run do not rebuild it with other flags.
build_programs() {
  configure "${COBBLE_PRESET:-release}"
  cmake --build "$root/build" --target "$@" >&2
}

free_port() {
  python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

random_secret() { od -An -N16 -tx1 /dev/urandom | tr -d ' \n'; }
