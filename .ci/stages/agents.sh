# The shipped scenarios; then the example agent and the libraries' histories, with a scripted model.
stage_agents() {
  need_kordon
  need_venv agents interop/agents/requirements.txt
  local PATH=$cache/agents/bin:$PATH
  (
    cd interop/agents
    ruff format --config pyproject.toml --check . ../../examples/agent
    ruff check --config pyproject.toml . ../../examples/agent
    mypy
  )
  KORDON_HOME=$cache/no-home isolated timeout 30 "$KORDON_BIN" eval
  isolated pytest -q interop/agents "$@"
}
