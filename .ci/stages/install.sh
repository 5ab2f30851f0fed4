# Installs Kordon outside the checkout, from a git URL and from a wheel. Both are debug builds, so
# that Cargo reuses what the other stages have compiled, even for the git URL: only in a fresh clone
# does this show that every source is committed.
stage_install() (
  need_node
  need_debian git git
  need_debian script bsdutils
  need_conda packaging actionlint=1 shellcheck maturin=1 uv
  actionlint .github/workflows/*.yml
  shellcheck .github/pack.sh interop/first-use

  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT

  maturin build -q --profile dev --auditwheel skip --compression-method stored --out "$scratch/wheels"
  .github/pack.sh "$scratch"/wheels/*.whl here "$scratch/dist"
  isolated interop/first-use uvx -q --offline --from "$scratch"/dist/*.whl kordon

  cargo install -q --locked --debug --root "$scratch/cargo" --git "file://$PWD" --rev "$(git rev-parse HEAD)" kordon
  # That moved the binary out of the target folder, where later stages want it.
  cargo build -q --locked --workspace
  isolated interop/first-use "$scratch/cargo/bin/kordon"
)
