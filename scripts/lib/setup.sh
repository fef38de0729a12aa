# shellcheck shell=bash disable=SC2034 # The lists are for the scripts that source this.
# Shared by the scripts: packages, test servers and builds. All of it talks on stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

build_packages=(g++ cmake ninja-build libssh-dev libssl-dev libev-dev libfmt-dev libspdlog-dev
  nlohmann-json3-dev libcli11-dev libtomlplusplus-dev pkg-config libsqlite3-dev
  libcurl4-openssl-dev libmicrohttpd-dev zlib1g-dev libjs-dygraphs libutf8proc-dev libdeflate-dev
  libjemalloc-dev)
package_packages=(dpkg-dev file help2man)
test_packages=(clang mold libgtest-dev libgmock-dev librapidcheck-dev openssh-client procps iproute2
  curl openssl git ca-certificates chromium chromium-driver python3 python3-aiosmtpd apprise
  systemd man-db "${package_packages[@]}")
# Unpacked into build/servers and never installed, since installing would start services.
test_servers=(openssh-server dropbear-bin libnss-wrapper libpam-wrapper busybox tcsh zsh fish
  fish-common prometheus prometheus-alertmanager prometheus-node-exporter icinga2-bin
  icinga2-common nagios4-core collectd-core collectd-dev influxdb perftest ibverbs-providers
  slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge)
# Debian 12 has it inside the package prometheus.
test_servers_of_some_systems=(promtool)
# The names that hold a version are found through those that do not.
slow_test_servers() {
  echo zabbix-server-pgsql zabbix-frontend-php
  apt-cache depends postgresql postgresql-client php-{cli,pgsql,mbstring,xml,bcmath} --recurse --important |
    grep -E '^(postgresql-(client-)?[0-9]+|php[0-9.]+-(cli|common|pgsql|mbstring|xml|bcmath))$'
}
real_smi_packages=(nvidia-smi nvidia-tesla-470-smi)
declare -A oldest_versions=([libssh-dev]=0.10 [g++]=4:12 [cmake]=3.22 [libtomlplusplus-dev]=3.3)

say() { echo "gpusonde: $*" >&2; }

die() {
  say "$*"
  exit 3
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "this needs root, and there is no sudo. As root, run: $*"
  fi
}

is_installed() {
  [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | head -n 1)" = installed ]
}

# Prints nothing if this system has no such package.
version_on_offer() {
  LC_ALL=C apt-cache policy "$1" | awk '$1 == "Candidate:" && $2 != "(none)" && !seen++ { print $2 }'
}

# Ends the script unless this system has each package, and in a version that will do.
require_available() {
  local package version oldest flaws=
  for package in "$@"; do
    version=$(version_on_offer "$package")
    oldest=${oldest_versions[$package]:-}
    if [ -z "$version" ]; then
      flaws+=" It has no package $package."
    elif dpkg --compare-versions "$version" lt-nl "${oldest:-0~}"; then
      flaws+=" It has $package ${version#*:}, and ${oldest#*:} is needed."
    fi
  done
  [ -z "$flaws" ] || die "nothing was installed, since this system will not do.$flaws" \
    "The oldest releases that have all are Debian 12 and Ubuntu 24.04 (with universe)." \
    "Only this machine needs one; the GPU machines do not."
}

install_missing() {
  if ! command -v dpkg-query >/dev/null; then
    say "not Debian or Ubuntu, so assuming that the equivalents of these are installed: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  [ ${#missing[@]} = 0 ] && return
  as_root apt-get update -qq >&2 || say "could not refresh the package lists; trying the old ones"
  require_available "$@"
  say "installing missing packages: ${missing[*]}"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# The packages, with those libraries of theirs that this machine lacks.
with_libraries() {
  echo "$@"
  apt-get install --simulate --no-install-recommends "$@" |
    awk '$1 == "Inst" && $2 ~ /^lib/ && $3 !~ /^\[/ { print $2 }'
}

download_packages() {
  local directory=$1 list
  shift
  list=$(with_libraries "$@" 2>/dev/null) || return
  # shellcheck disable=SC2046 # One word for each package.
  (cd "$directory" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download \
    $(tr ' ' '\n' <<<"$list" | sort -u) >&2)
}

unpack_servers() {
  local servers=$root/build/servers package wanted=() archive
  for package in "$@"; do [ -e "$servers/.unpacked/$package" ] || wanted+=("$package"); done
  [ ${#wanted[@]} = 0 ] && return
  command -v dpkg-deb >/dev/null || die "the test servers come from Debian or Ubuntu packages"
  say "unpacking into build/servers, without installing: ${wanted[*]}"
  rm -rf "$servers/.archives"
  mkdir -p "$servers/.unpacked" "$servers/.archives"
  if ! download_packages "$servers/.archives" "${wanted[@]}"; then
    as_root apt-get update -qq >&2
    download_packages "$servers/.archives" "${wanted[@]}"
  fi
  for archive in "$servers"/.archives/*.deb; do dpkg-deb -x "$archive" "$servers"; done
  rm -r "$servers/.archives"
  for package in "${wanted[@]}"; do touch "$servers/.unpacked/$package"; done
}

# NVIDIA's own nvidia-smi, from the non-free part of this system's Debian archive. Its licence
# forbids passing it on, so it is only unpacked into build/real-smi. Fails if it cannot be had.
unpack_real_smi() {
  local folder=$root/build/real-smi archive
  [ -e "$folder/.unpacked" ] && return
  command -v apt-get >/dev/null || return
  say "unpacking into build/real-smi, without installing: ${real_smi_packages[*]}"
  rm -rf "$folder"
  mkdir -p "$folder"/apt/{lists/partial,none}
  # shellcheck disable=SC2016 # These are apt's variables.
  apt-get indextargets --no-release-info --format 'deb $(REPO_URI) $(RELEASE) non-free' \
    'Component: main' | grep -Ev -- '-(security|updates|backports) ' | sort -u >"$folder/apt/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/apt/sources.list"
    -o "Dir::Etc::SourceParts=$folder/apt/none" -o "Dir::State::Lists=$folder/apt/lists"
    -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update >&2 || say "not every archive has a non-free part; trying those that do"
  (cd "$folder/apt" && "${apt[@]}" download "${real_smi_packages[@]}" >&2) || return
  for archive in "$folder"/apt/*.deb; do dpkg-deb -x "$archive" "$folder" || return; done
  rm -r "$folder/apt"
  touch "$folder/.unpacked"
}

# from_conda_forge FOLDER PROGRAM PACKAGES: installs into build/FOLDER, unless the program is there.
# Fails if they cannot be had.
from_conda_forge() {
  local folder=build/$1 program=$2
  shift 2
  [ -x "$root/$folder/bin/$program" ] && return
  command -v micromamba >/dev/null || return
  say "installing into $folder: $*"
  micromamba create --quiet --yes --prefix "$root/$folder" --override-channels -c conda-forge "$@" >&2
}

# Its defaults are stricter than those of Debian 12's.
unpack_openssh_10() { from_conda_forge openssh-10 sshd 'openssh=10'; }

# build PRESET [CMAKE OPTIONS]. Silent if there is nothing to do.
build() {
  local preset=$1 directory=$root/build/$1
  shift
  if [ ! -e "$directory/build.ninja" ] || [ $# -gt 0 ]; then
    (cd "$root" && cmake --preset "$preset" --log-level=WARNING "$@" >/dev/null)
  fi
  if [ ! -e "$directory/bin/gpusonde" ]; then
    say "building into build/$preset, which takes a few minutes the first time"
  fi
  ninja -C "$directory" -j "$(nproc)" |
    { grep --line-buffered -Ev '^ninja: (Entering|no work)|Re-checking globbed' >&2 || true; }
}
