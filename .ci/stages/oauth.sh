stage_oauth() {
  false
}
