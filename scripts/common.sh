# Shared by the scripts here, which work from the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS" >&2; }

# Installs what packages.txt lists for the given steps and the host lacks.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian: install your system's equivalents of scripts/packages.txt." >&2
    return
  fi
  local arch purpose names name missing=() root=()
  arch=$(dpkg --print-architecture)
  while read -r purpose names; do
    [[ " $* " == *" $purpose "* ]] || continue
    for name in $names; do
      name=${name%@"$arch"}
      [[ $name == *@* || $(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] || missing+=("$name")
    done
  done <scripts/packages.txt
  ((${#missing[@]})) || return 0
  step "Installing ${missing[*]}"
  ((EUID == 0)) || root=(sudo)
  # One unreachable source need not stop the install, which fails by itself if it matters.
  "${root[@]}" apt-get -qq update >&2 || true
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install \
    --no-install-recommends "${missing[@]}" >&2
}

# Prints the path of a conda-forge or PyPI program that Debian 12 lacks, after installing it under build-tools/.
tool() {
  local prefix=$PWD/build-tools/$1
  if [[ ! -x $prefix/bin/$1 ]]; then
    rm -rf "$prefix"
    if command -v micromamba >/dev/null; then
      micromamba create -q -y -p "$prefix" -c conda-forge "$1" >&2
    else
      /usr/bin/python3 -m venv "$prefix" && "$prefix/bin/pip" -q install "$1" >&2
    fi || return
  fi
  echo "$prefix/bin/$1"
}

# Configures a preset, and builds the given targets or else all.
build() {
  cmake --preset "$1" --log-level=WARNING >&2
  cmake --build --preset "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"} >&2
}
