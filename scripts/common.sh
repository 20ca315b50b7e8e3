# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Shared by the scripts: where things are, and how packages get into the cache.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
cache=$(realpath -m "${EVRING_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/evring}")
export top cache

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
die() { say "$@"; exit 1; }

version() { sed -n 's/^#define EVRING_VERSION "\(.*\)"$/\1/p' "$top/include/evring/evring.h"; }

# kbuild and make cannot quote paths.
is_plain() {
	local plain='^[^][:space:],:;=#%$&|<>()*?[\"`'\'']*$'
	[[ $1 =~ $plain ]]
}

require_plain_paths() {
	is_plain "$top" ||
		die "kbuild cannot work in '$top'; move the checkout to a path without spaces or punctuation"
	is_plain "$cache" ||
		die "kbuild cannot work in '$cache'; set EVRING_CACHE to a path without spaces or punctuation"
}

# The architecture of the guest kernel named, as uname -m spells it.
guest_arch() {
	if [ "$1" = arm64 ]; then echo aarch64; else uname -m; fi
}

# make_modules KERNEL_FOLDER SOURCE_FOLDER [ARGUMENT...]: kbuild, for a guest kernel.
make_modules() {
	local cross=()
	[ "${1##*/}" != arm64 ] || cross=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
	# Packaged headers lack the vmlinux that BTF needs.
	MAKEFLAGS='' make -s --no-print-directory -j"$(nproc)" -C "$1/build" M="$2" "${cross[@]}" \
		CONFIG_DEBUG_INFO_BTF_MODULES= "${@:3}" modules
}

distribution() (
	# shellcheck source=/dev/null
	. /etc/os-release
	case " $ID ${ID_LIKE:-} " in
	*" ubuntu "*) echo ubuntu ;;
	*" debian "*) echo debian ;;
	*) echo other ;;
	esac
)

# Run "$@ DIR" unless DIR is complete. An interrupted run starts over.
fill_once() {
	local dir=$1
	shift
	mkdir -p "${dir%/*}"
	(
		flock 9
		[ -e "$dir/.complete" ] && exit
		say "filling $dir, once"
		rm -rf "$dir"
		mkdir "$dir"
		"$@" "$dir" >&2 9>&-
		touch "$dir/.complete"
	) 9>"$dir.lock"
}

debian_mirror() {
	# shellcheck disable=SC2016 # apt expands the field names
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p | grep . ||
		die "this needs a Debian mirror; use a Debian machine, after 'apt-get update'"
}

# Point the apt_* functions at private package lists for architecture $2, kept
# in folder $1, so that they need no privilege and leave the machine's own state
# alone. Further arguments name Debian suites to use instead of the machine's.
apt_open() {
	local state=$1 arch=$2 mirror suite
	shift 2
	[ "$(distribution)" != other ] ||
		die "kernels come from Debian's or Ubuntu's packages; elsewhere, build with KDIR= and run 'make kselftest' on a test machine"
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	: >"$state/status"
	apt_options=(-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
		-o "Dir::State::Status=$state/status" -o "APT::Architecture=$arch"
		-o "APT::Architectures=$arch" -o "APT::Sandbox::User=$(id -un)"
		-o Acquire::Languages=none -o Acquire::Retries=3 -o Debug::NoLocking=1)
	apt_state=$state
	if [ $# -gt 0 ]; then
		mirror=$(debian_mirror)
		for suite; do
			echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
		done >"$state/sources.list"
		apt_options+=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-)
	fi
	# Third-party sources may lack the architecture. A missing package fails later.
	apt-get "${apt_options[@]}" -qq update || true
}

# The packages named, and the linux-* packages that they depend on.
apt_kernel_packages() {
	apt-cache "${apt_options[@]}" depends --recurse --important "$@" |
		grep -E '^linux-(image|binary|base-[0-9]|modules|headers|kbuild|source)' |
		grep -vE -- '-(unsigned|extra)' | sort -u ||
		die "no package provides $*; check the machine's apt sources"
}

# Unpack the packages named into folder $1, installing nothing.
apt_unpack() {
	local root=$1
	shift
	(cd "$apt_state/archives" && apt-get "${apt_options[@]}" -qq download "$@")
	unpack_archives "$root"
}

# The same, with everything that the packages depend on.
apt_unpack_closure() {
	local root=$1
	shift
	apt-get "${apt_options[@]}" -qq install --download-only --no-install-recommends "$@"
	unpack_archives "$root"
}

unpack_archives() {
	local deb dir
	# Packages assume a merged /usr.
	for dir in bin sbin lib; do
		mkdir -p "$1/usr/$dir"
		ln -sfn "usr/$dir" "$1/$dir"
	done
	for deb in "$apt_state"/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$1"
		rm "$deb"
	done
}
