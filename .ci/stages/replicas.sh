# The store's tests, those of the binary that lean on it, and two replicas, on a real PostgreSQL.
stage_replicas() (
  need_debian pg_lsclusters postgresql
  need_debian nginx nginx
  need_debian promtool prometheus
  need_debian curl curl
  need_debian openssl openssl
  need_conda compose docker-compose
  DATABASE_PASSWORD=unused "$(find "$cache/compose" -type f -name docker-compose -print -quit)" -f deploy/compose.yaml config --quiet
  PGDATA=$(mktemp -d)
  export PGDATA KORDON_TEST_POSTGRES
  trap 'interop/postgres stop --mode immediate; rm -rf "$PGDATA"' EXIT
  KORDON_TEST_POSTGRES=$(interop/postgres create)
  cargo test --locked --workspace --test store
  (($#)) || set -- console:: decisions::held decisions::limits guarding::flows oauth:: operations:: pins:: response:: serve::
  cargo test --locked --workspace --test it -- "$@"
  # One of these restarts the database.
  cargo test --locked --workspace --test it replicas:: -- --ignored --test-threads 1
)
