# shellcheck shell=bash
# What the checks share. Source it from the repository's root.

TOOLS=$PWD/.tools
export PATH=$TOOLS/conda/bin:$PATH

# long reports whether the checks are to run in their long form.
long() { [[ -n ${ALLOCHECK_LONG-} ]]; }

# amount SHORT LONG prints the one that suits the form.
amount() { if long; then echo "$2"; else echo "$1"; fi; }

# alone LOCK COMMAND... runs a command while no other check holds that lock.
alone() (
	mkdir -p "$TOOLS"
	exec 9>"$TOOLS/$1.lock"
	flock 9
	"${@:2}"
)

# need_allocheck builds the command, unless it is up to date, and sets $ALLOCHECK to its path.
need_allocheck() {
	ALLOCHECK=$TOOLS/bin/allocheck
	alone allocheck go build -o "$ALLOCHECK" ./cmd/allocheck
}

# need_apt PACKAGE... installs those Debian packages that are missing.
need_apt() {
	local package missing=()
	for package in "$@"; do
		dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
	done
	((${#missing[@]} == 0)) || alone apt install_apt "${missing[@]}"
}

# need_conda PACKAGE[=VERSION]... installs conda-forge packages under $TOOLS/conda, whose bin is on PATH.
need_conda() { alone conda install_conda "$@"; }

# The lists of packages are fetched only if those at hand do not serve.
install_apt() {
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
	((EUID == 0)) || apt=(sudo "${apt[@]}")
	"${apt[@]}" install -y --no-install-recommends "$@" >/dev/null 2>&1 && return
	"${apt[@]}" update
	"${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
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
