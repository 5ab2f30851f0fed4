stage_agents() {
  false
}
