stage_replicas() {
  false
}
