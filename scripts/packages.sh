# shellcheck shell=bash
# The Debian packages that the project needs. Sourced by build, demo and test.

build_packages=(
    gcc libc6-dev meson ninja-build pkgconf python3
    libcapstone-dev libdw-dev libelf-dev libglib2.0-dev libhwloc-dev libiberty-dev libjson-c-dev
    liblzma-dev libpfm4-dev libzstd-dev libzycore-dev libzydis-dev zlib1g-dev
)

# shellcheck disable=SC2034 # read by scripts/test
test_packages=(
    "${build_packages[@]}"
    clang-format-14 clang-tidy-14 flake8 mypy shellcheck
    g++ libcmocka-dev sqlite3 xz-utils
    libjemalloc2 libmimalloc2.0 libtbbmalloc2 libtcmalloc-minimal4
    babeltrace2 golang-go valgrind
    clang-14 libdebuginfod1 lld
    libopenmpi-dev openmpi-bin patch zsh
    chromium
)
# Node.js often comes from elsewhere, with an npm of its own that Debian's would conflict with.
command -v npm >/dev/null || test_packages+=(npm)

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ \
        (^|$'\n')installed ]]
}

# Installs those of the named packages that are missing. Without apt it only names them, and the
# build then says which one it cannot find.
install_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This system has no apt. It needs its equivalents of these Debian packages: $*" >&2
        return 0
    fi

    local package missing=() as_root=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    ((EUID == 0)) || as_root=(sudo)
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=120)
    echo "Installing ${missing[*]}" >&2
    # One unreachable source fails the update, though the others may hold all that is needed.
    "${apt[@]}" update >&2 </dev/null || true
    if ! "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 </dev/null; then
        echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
        return 1
    fi
}
