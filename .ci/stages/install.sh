stage_install() {
  false
}
