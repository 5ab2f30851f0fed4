# OAuth with a real provider, and the conformance suite with Kordon as the client.
stage_oauth() {
  need_node
  need_kordon
  (($#)) || isolated node --test --test-reporter=spec interop/oauth/oauth.test.ts
  isolated node interop/conformance/client.ts "$@"
}
