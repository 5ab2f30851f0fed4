#!/usr/bin/env bash
# pack.sh WHEEL TARGET FOLDER
# Runs the demo with the wheel's binary, then puts the wheel and an archive for TARGET into FOLDER.
set -euo pipefail

wheel=$1 name=kordon-$2 out=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
files=$scratch/$name
mkdir -p "$out" "$files/completions"

python3 -m zipfile --extract "$wheel" "$scratch/wheel"
install -m 755 "$scratch"/wheel/*.data/scripts/kordon "$files"
"$files/kordon" demo >/dev/null
"$files/kordon" man "$files/man1"
"$files/kordon" schema >"$files/kordon.schema.json"
"$files/kordon" completions bash >"$files/completions/kordon.bash"
"$files/kordon" completions fish >"$files/completions/kordon.fish"
"$files/kordon" completions zsh >"$files/completions/_kordon"
cp README.md LICENSE "$files"

tar -czf "$out/$name.tar.gz" -C "$scratch" "$name"
cp "$wheel" "$out"
