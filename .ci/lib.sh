# shellcheck shell=bash
# Installs what a check needs, unless it is there already. Source it from the repository's root.

TOOLS=$PWD/.tools
export PATH=$TOOLS/conda/bin:$PATH

# alone COMMAND... runs one installation at a time, whichever check asks for it.
alone() (
	mkdir -p "$TOOLS"
	exec 9>"$TOOLS/lock"
	flock 9
	"$@"
)

# need_apt PACKAGE... installs Debian packages.
need_apt() { alone install_apt "$@"; }

# need_conda PACKAGE[=VERSION]... installs conda-forge packages under $TOOLS/conda, whose bin is on PATH.
need_conda() { alone install_conda "$@"; }

install_apt() {
	local package missing=() sudo=()
	for package in "$@"; do
		dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	((EUID == 0)) || sudo=(sudo)
	"${sudo[@]}" apt-get -qq update
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
}

install_conda() {
	local package missing=() verb=install
	for package in "$@"; do
		compgen -G "$TOOLS/conda/conda-meta/${package/=/-}[-.][0-9a-z]*.json" >/dev/null || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	if ! command -v micromamba >/dev/null; then
		echo "micromamba is needed to install ${missing[*]} from conda-forge" >&2
		return 1
	fi
	[[ -d $TOOLS/conda/conda-meta ]] || verb=create
	micromamba "$verb" --yes --quiet --prefix "$TOOLS/conda" --override-channels --channel conda-forge "${missing[@]}"
}
