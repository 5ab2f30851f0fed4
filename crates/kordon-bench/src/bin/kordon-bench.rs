fn main() -> std::process::ExitCode {
    kordon_bench::bench()
}
