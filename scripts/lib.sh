# shellcheck shell=bash
# What the scripts share. Sourcing it enters the repository's top folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck disable=SC2034
{
    BUILD_PACKAGES=(
        gcc libc6-dev make cmake pkgconf protobuf-c-compiler libprotobuf-c-dev libglib2.0-dev libzmq3-dev
        libyaml-dev libjansson-dev libpcre2-dev libxxhash-dev libarchive-dev libzstd-dev libsqlite3-dev
        libmicrohttpd-dev libpq-dev libmariadb-dev libdw-dev
    )
    # MariaDB's programs come without its service, which is in mariadb-server.
    SERVER_PACKAGES=(postgresql-15 mariadb-server-core mariadb-client)
    # The tests need that package too, for its encryption plugin.
    TEST_PACKAGES=(
        "${SERVER_PACKAGES[@]}" mariadb-server postgresql-server-dev-15 libcmocka-dev python3-pytest
        python3-pytest-xdist python3-psutil python3-yaml python3-selenium chromium chromium-driver python3-zmq
        python3-protobuf protobuf-compiler zstd procps iproute2 nftables libfaketime
    )
    PYTHON=/usr/bin/python3 # the one that sees Debian's modules
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

heading() {
    printf '\n== %s\n' "$*" >&2
}

# Installs those of the Debian packages that are missing. No package is removed, no service is restarted,
# PostgreSQL comes without the cluster that it would create and start, and MariaDB's service comes disabled.
install_packages() (
    missing=()
    for package in "$@"; do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || exit 0

    heading "Installing ${missing[*]}"
    no_cluster=/etc/postgresql-common/createcluster.d/squall.conf
    no_service=/etc/systemd/system-preset/00-squall.preset
    trap 'as_root rm -f "$no_cluster" "$no_service"' EXIT
    as_root mkdir -p "${no_cluster%/*}" "${no_service%/*}"
    echo 'disable mariadb.service' | as_root tee "$no_service" >/dev/null
    echo 'create_main_cluster = false' | as_root tee "$no_cluster" >/dev/null
    apt=(env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
        apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300)
    as_root "${apt[@]}" update >&2
    as_root "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}" >&2
)

# build PRESET [TARGET...]
build() {
    local preset=$1
    shift
    heading "Building ($preset)"
    cmake --preset "$preset" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF >/dev/null
    cmake --build --preset "$preset" --parallel "$(nproc)" --target squall "$@" >&2
}

build_folder() {
    if [[ $1 == release ]]; then echo build; else echo "build-$1"; fi
}
