stage_console() {
  false
}
