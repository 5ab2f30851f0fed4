stage_console() {
  need_node
  need_debian chromium chromium
  need_debian script bsdutils
  need_kordon
  isolated node --test --test-reporter=spec --test-concurrency=1 --test-timeout=240000 "$@" interop/console/*.test.ts
}

# A measurement, so not among the stages that run by default. It writes about 700 MB.
stage_console_scale() {
  need_node
  need_debian script bsdutils
  need_kordon
  isolated node interop/console/scale.ts "$@"
}
