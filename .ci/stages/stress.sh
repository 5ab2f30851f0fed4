# The short forms of docs/stress.md.
stage_stress() {
  need_debian faketime faketime
  need_debian sqlite3 sqlite3
  need_kordon
  cargo build --locked --workspace
  isolated "$CARGO_TARGET_DIR/debug/kordon-stress" --kordon "$KORDON_BIN" crowd --calls 6000 --clients 200
  isolated "$CARGO_TARGET_DIR/debug/kordon-stress" --kordon "$KORDON_BIN" kills --kills 10
}
