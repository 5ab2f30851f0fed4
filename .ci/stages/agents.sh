# The shipped scenarios; then the example agent and the libraries' histories, with a scripted model.
stage_agents() {
  need_kordon
  need_venv agents interop/agents/requirements.txt
  local PATH=$cache/agents/bin:$PATH home=$cache/eval-home
  (
    cd interop/agents
    ruff format --config pyproject.toml --check . ../../examples/agent
    ruff check --config pyproject.toml . ../../examples/agent
    mypy
  )
  mkdir -p "$home"
  KORDON_HOME=$home isolated timeout --verbose 30 "$KORDON_BIN" eval
  echo 'profile = "strict"' >"$home/strict.toml"
  KORDON_HOME=$home isolated "$KORDON_BIN" eval --config "$home/strict.toml"
  isolated pytest -q interop/agents "$@"
}
