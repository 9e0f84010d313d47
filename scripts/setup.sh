# Sourced by the other scripts, from the top of the checkout. Each function does nothing if its work is done.

has() { command -v "$1" >/dev/null 2>&1; }

has_lldb() {
    has lldb && return
    for version in $(seq 16 30); do
        has "lldb-$version" && return
    done
}

# Debian 12's plain lldb is version 14. Later systems have dropped version 16, and their own is newer.
lldb_package() {
    if grep -qs bookworm /etc/os-release; then echo lldb-16; else echo lldb; fi
}

is_new_python() { "$1" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null; }

is_usable_venv() { [ -x "$1/bin/pip" ] && is_new_python "$1/bin/python"; }

# Prints the first Python that is new enough and can make a virtual environment.
find_python() {
    for python in python3 python3.15; do
        is_new_python "$python" && echo "$python" && return
    done
    return 1
}

require_python() {
    python=$(find_python) && return
    echo "Install Python 3.15 or newer with venv, say by \`uv python install 3.15\`, then run this again." >&2
    exit 1
}

has_node() {
    has npm && node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' 2>/dev/null
}

# lack WHAT PACKAGES: notes something that is missing, and the Debian packages that provide it.
lack() {
    lacking="${lacking:+$lacking, }$1"
    packages="$packages $2"
}

# install_system_packages [test [browser]]: what debugging needs, and with "test" what the tests need too.
install_system_packages() {
    lacking='' packages=''
    { has mono && has mcs; } || lack "Mono with its mcs compiler" mono-devel
    has gdb || lack gdb gdb
    if [ "${1:-}" = test ]; then
        has_lldb || lack lldb "$(lldb_package)"
        echo '#include <stdio.h>' | gcc -E - >/dev/null 2>&1 || lack "gcc with the C headers" "gcc libc6-dev"
        has g++ || lack g++ g++
        has strip || lack binutils binutils
        pkg-config --exists monosgen-2 2>/dev/null ||
            lack "Mono's embedding library with pkg-config" "libmonosgen-2.0-dev pkg-config"
    fi
    [ "${2:-}" != browser ] || has chromium || lack Chromium chromium
    [ -n "$packages" ] || return 0

    if ! has apt-get; then
        echo "Install $lacking, then run this again. Debian's packages for them are:$packages." >&2
        exit 1
    fi
    sudo=''
    if [ "$(id -u)" != 0 ]; then
        has sudo || { echo "As root, run: apt-get install$packages. Then run this again." >&2; exit 1; }
        sudo=sudo
    fi
    echo "Installing$packages" >&2
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
}

# make_venv [dev]: .venv with this checkout installed, and with "dev" the tools that check it. Puts it on PATH.
make_venv() {
    if ! is_usable_venv .venv; then
        require_python
        "$python" -m venv --clear .venv
    fi
    installed_from=".venv/pyproject${1:+-$1}.toml"
    if ! cmp -s pyproject.toml "$installed_from"; then
        echo "Installing mono-dap into .venv" >&2
        .venv/bin/pip install --quiet --disable-pip-version-check --editable ".${1:+[$1]}"
        cp pyproject.toml "$installed_from"
    fi
    PATH="$PWD/.venv/bin:$PATH"
}

# The tools that build, check and test the VS Code extension.
install_node_packages() {
    installed_from=vscode-extension/node_modules/.installed-from
    cmp -s vscode-extension/package.json "$installed_from" && return
    echo "Installing the extension's tools into vscode-extension/node_modules" >&2
    (cd vscode-extension && npm install --ignore-scripts --no-audit --no-fund --prefer-offline --loglevel=error)
    cp vscode-extension/package.json "$installed_from"
}
