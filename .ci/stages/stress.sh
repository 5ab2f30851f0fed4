# The short forms of docs/stress.md.
stage_stress() {
  need_debian faketime faketime
  need_debian sqlite3 sqlite3
  need_kordon
  cargo build --locked --workspace
  local trial=("$CARGO_TARGET_DIR/debug/kordon-stress" --kordon "$KORDON_BIN")
  isolated "${trial[@]}" crowd --calls 4000 --clients 200
  isolated "${trial[@]}" kills --kills 10
  # The small disk is mounted where only these tests see it.
  KORDON_TEST_FAKETIME=$(dpkg -L libfaketime | grep libfaketimeMT) KORDON_TEST_SMALL_DISK=$cache/disk \
    unshare --map-root-user --mount sh -ec '
      mkdir -p "$KORDON_TEST_SMALL_DISK"
      mount -t tmpfs -o size=8m,mode=700 none "$KORDON_TEST_SMALL_DISK"
      exec cargo test --locked --workspace --test it unruly::machine -- --ignored'
}

# The tests that move tens of MiB or thousands of messages. Not among the stages that run by default.
stage_stress_large() {
  cargo test --locked --workspace --test it -- --ignored limits:: unruly::clients unruly::servers "$@"
}
