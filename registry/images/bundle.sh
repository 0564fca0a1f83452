#!/bin/sh
# Print an image layer that holds the named programs or folders, and the libraries that they need.
# It runs inside a node image, so the layer always suits the node's architecture.
set -eu
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir -p "$root/bin" "$root/tmp"

copy() { mkdir -p "$root$(dirname "$2")" && cp -RL "$1" "$root$2"; }

for name in "$@"; do
  if [ -d "$name" ]; then
    copy "$name" "$name"
  else
    copy "$(command -v "$name")" "/bin/$name"
  fi
done
for library in $(find "$root" -type f -exec ldd {} + 2>/dev/null | grep '^[[:space:]]' | grep -o '/[^ ]*' | sort -u); do
  copy "$library" "$library"
done

chmod -R a+rX "$root" # pods may run as any user
chmod 1777 "$root/tmp"
tar --create --directory "$root" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner .
