# Ways to get a program into .tools without root, for the set-up scripts to source.

TOOLS=$PWD/.tools

has() { command -v "$1" >/dev/null 2>&1; }

# from_conda FOLDER PACKAGE...: conda-forge's build, with whichever client the user has.
from_conda() {
    prefix=$TOOLS/$1
    shift
    for client in micromamba mamba conda; do
        has $client || continue
        echo "Installing $* from conda-forge into $prefix" >&2
        $client create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@" &&
            return
    done
    return 1
}

# from_debian PACKAGE...: unpacks them, and the dependencies that the system lacks, under
# .tools/debian. Nothing is installed, so no service starts.
from_debian() (
    has apt-get || exit 1
    echo "Unpacking Debian's $* into $TOOLS/debian" >&2
    state=$(mktemp -d) || exit 1
    trap 'rm -rf "$state"' EXIT
    mkdir -p "$state/lists/partial" "$state/archives/partial" "$TOOLS/debian"
    apt_get() {
        apt-get -qq -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" \
            -o Debug::NoLocking=true -o APT::Sandbox::User="$(id -un)" "$@" >&2
    }
    apt_get update # one broken source need not stop the download
    apt_get install --download-only --reinstall --no-install-recommends "$@" || exit 1
    for archive in "$state"/archives/*.deb; do
        dpkg-deb --extract "$archive" "$TOOLS/debian" || exit 1
    done
)

# from_homebrew FORMULA: it goes to Homebrew's own prefix, and starts no service.
from_homebrew() {
    has brew && brew install "$1"
}
